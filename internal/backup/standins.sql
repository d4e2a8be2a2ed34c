-- Works on the roles that stand in for missing ones, which a comment marks. The one variable that is set says how, and
-- :names is a JSON array.
CREATE TEMPORARY VIEW stand_ins AS
SELECT oid, rolname FROM pg_roles WHERE shobj_description(oid, 'pg_authid') = 'croft: stands in for a missing role';

\if :{?create}
	SELECT format('CREATE ROLE %I; COMMENT ON ROLE %1$I IS %L', name, 'croft: stands in for a missing role')
	FROM json_array_elements_text(:'names') AS name WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = name) \gexec
\elif :{?list}
	SELECT rolname FROM stand_ins;
\elif :{?named}
	-- Those that something in the databases :names belongs to, or is granted to.
	SELECT DISTINCT rolname FROM stand_ins
	JOIN pg_shdepend ON refobjid = stand_ins.oid
	JOIN pg_database d ON dbid = d.oid OR (classid, objid) = ('pg_database'::regclass::oid, d.oid)
	WHERE :'names'::jsonb ? datname;
\elif :{?drop}
	SELECT format('DROP ROLE %I', rolname) FROM stand_ins
	WHERE NOT EXISTS (SELECT FROM pg_shdepend WHERE refobjid = stand_ins.oid) \gexec
\elif :{?describe}
	SELECT format('the role %I', rolname) FROM pg_roles WHERE oid NOT IN (SELECT oid FROM stand_ins)
	UNION
	SELECT format('the grant of %s to %s', roleid::regrole, member::regrole) FROM pg_auth_members
	ORDER BY 1 DESC;
\endif
