-- Gives the database :from the name :to, and what had that name the name :aside. Both happen or neither, and with no
-- :from it does nothing.
SELECT EXISTS (SELECT FROM pg_database WHERE datname = :'from') AS pending,
       NOT EXISTS (SELECT FROM pg_database WHERE datname = :'to') AS dropped \gset
\if :pending
	\if :dropped
		CREATE DATABASE :"to" TEMPLATE template0;
	\endif
	SELECT count(pg_terminate_backend(pid)) AS ended FROM pg_stat_activity WHERE datname IN (:'from', :'to') \gset
	BEGIN;
	ALTER DATABASE :"to" RENAME TO :"aside";
	ALTER DATABASE :"from" RENAME TO :"to";
	COMMIT;
\endif
