-- Takes back what pin.sql did.
DO $$
DECLARE
	signature text;
BEGIN
	FOR signature IN
		SELECT oid::regprocedure FROM pg_proc, unnest(proconfig) AS setting
		WHERE setting LIKE 'search_path=%, croft_loading'
	LOOP
		EXECUTE 'ALTER FUNCTION ' || signature || ' RESET search_path';
	END LOOP;
END
$$;
