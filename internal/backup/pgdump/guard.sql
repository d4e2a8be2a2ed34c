-- The tenant owns all that it loads until the end, when some of it may go to another role. Its functions run meanwhile,
-- and must not be able to change what is to be another's. So they can change no definition at all.
CREATE FUNCTION pg_catalog.croft_guard() RETURNS event_trigger LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
	callers text;
BEGIN
	GET DIAGNOSTICS callers = PG_CONTEXT;
	IF session_user = current_database() AND strpos(callers, chr(10)) > 0 THEN
		RAISE EXCEPTION 'a function may not run % while its database is loaded', tg_tag;
	END IF;
END
$$;
CREATE EVENT TRIGGER croft_guard ON ddl_command_start EXECUTE FUNCTION pg_catalog.croft_guard();
ALTER EVENT TRIGGER croft_guard ENABLE ALWAYS;
