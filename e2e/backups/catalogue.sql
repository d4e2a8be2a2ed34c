-- Prints all that the catalogue says of one database and of the roles, with no number that a restore may change.
SET search_path = pg_catalog;
WITH own AS (SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname <> 'information_schema')
SELECT line FROM (
	SELECT concat_ws(' ', datname, datdba::regrole, datacl, datcollate, datctype, datconnlimit, datistemplate)
	FROM pg_database WHERE datname = current_database()
	UNION ALL SELECT concat_ws(' ', rolname, rolsuper, rolcanlogin, rolcreatedb, rolconnlimit, rolconfig,
		shobj_description(oid, 'pg_authid')) FROM pg_roles
	UNION ALL SELECT concat_ws(' ', roleid::regrole, member::regrole, admin_option, inherit_option) FROM pg_auth_members
	UNION ALL SELECT concat_ws(' ', setrole::regrole, setconfig) FROM pg_db_role_setting
		JOIN pg_database ON oid = setdatabase AND datname = current_database()
	UNION ALL SELECT concat_ws(' ', extname, extowner::regrole, extversion, extnamespace::regnamespace) FROM pg_extension
	UNION ALL SELECT concat_ws(' ', nspname, nspowner::regrole, nspacl) FROM pg_namespace WHERE oid IN (TABLE own)
	UNION ALL SELECT concat_ws(' ', oid::regclass, relkind, relowner::regrole, relacl, relispopulated,
		md5(obj_description(oid, 'pg_class')), pg_get_indexdef(oid)) FROM pg_class WHERE relnamespace IN (TABLE own)
	UNION ALL SELECT concat_ws(' ', attrelid::regclass, attname, atttypid::regtype, attgenerated, pg_get_expr(adbin, adrelid))
		FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
		WHERE attnum > 0 AND attrelid IN (SELECT oid FROM pg_class WHERE relnamespace IN (TABLE own))
	UNION ALL SELECT concat_ws(' ', oid::regprocedure, proowner::regrole, proacl, proconfig, md5(prosrc))
		FROM pg_proc WHERE pronamespace IN (TABLE own)
	UNION ALL SELECT concat_ws(' ', oid::regtype, typowner::regrole, typacl) FROM pg_type WHERE typnamespace IN (TABLE own)
	UNION ALL SELECT concat_ws(' ', conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE connamespace IN (TABLE own)
	UNION ALL SELECT concat_ws(' ', defaclrole::regrole, defaclnamespace::regnamespace, defaclacl) FROM pg_default_acl
) AS lines (line) ORDER BY line COLLATE "C";
