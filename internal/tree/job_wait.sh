# A new pod is refused until its peers' nodes have applied the network policies to it. This waits until each HOST PORT
# answers. One that stays silent may be down, which is for the job to judge.
deadline=$(($(date +%s) + 30))
while [ $# -gt 0 ]; do
  until nc -w 2 "$1" "$2" -e true 2>/dev/null; do
    if [ "$(date +%s)" -ge "$deadline" ]; then
      echo "croft: $1:$2 does not answer; the job starts all the same"
      break
    fi
    sleep 1
  done
  shift 2
done
