-- Gives the database :from the name :to, and what had that name the name :aside. Both happen or neither, and with no
-- :from it does nothing.
SELECT EXISTS (SELECT FROM pg_database WHERE datname = :'from') AS pending,
       EXISTS (SELECT FROM pg_database WHERE datname = :'to') AS taken \gset
\if :pending
	SELECT count(pg_terminate_backend(pid)) AS ended FROM pg_stat_activity WHERE datname IN (:'from', :'to') \gset
	BEGIN;
	\if :taken
		ALTER DATABASE :"to" RENAME TO :"aside";
	\endif
	ALTER DATABASE :"from" RENAME TO :"to";
	COMMIT;
\endif
