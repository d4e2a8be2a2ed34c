# Gives a job the storage's variables: one on each line of the S3 key.
variables=$AWS_SECRET_ACCESS_KEY
unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
set -f
IFS='
'
for variable in $variables; do
	export "$variable"
done
