-- Drops the databases whose names start with :prefix, and the roles by which they were being loaded. A tenant can make
-- its database a template, which could not be dropped.
SELECT format('ALTER DATABASE %I IS_TEMPLATE false', datname) FROM pg_database
WHERE starts_with(datname, :'prefix') AND datistemplate \gexec
-- One that cannot be dropped, as when it has a subscription, must not keep the others. The second try says why.
\set ON_ERROR_STOP off
SELECT format('DROP DATABASE %I WITH (FORCE)', datname) FROM pg_database WHERE starts_with(datname, :'prefix') \gexec
\set ON_ERROR_STOP on
SELECT format('DROP ROLE %I', rolname) FROM pg_roles WHERE starts_with(rolname, :'prefix') \gexec
SELECT format('DROP DATABASE %I WITH (FORCE)', datname) FROM pg_database WHERE starts_with(datname, :'prefix') \gexec
