-- Deletes the database :name, the copies that restores have kept of it, and its role. Safe to repeat.
SET client_min_messages = warning;

SELECT format('DROP DATABASE %I WITH (FORCE)', datname) FROM pg_database
WHERE datname = :'name' OR starts_with(datname, 'croft_') AND split_part(datname, '_', 4) = :'name' \gexec

DROP ROLE IF EXISTS :"name";
