-- Takes the role :copy away again, gives the role :tenant whatever that has made, and prints how many tables there are.
-- It evaluates nothing that the file can have written.
REASSIGN OWNED BY :"copy" TO :"tenant";
DROP OWNED BY :"copy";
DROP ROLE :"copy";
SELECT count(*) FROM pg_class c
WHERE relkind IN ('r', 'p') AND relowner = (SELECT oid FROM pg_roles WHERE rolname = :'tenant')
	AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'));
