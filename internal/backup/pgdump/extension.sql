-- An extension belongs to the role that creates it. This becomes its owner, if that is a superuser, or is the tenant
-- and may create it.
SELECT pg_catalog.set_config('role', rolname, false) FROM pg_roles
WHERE rolname = :owner AND (rolsuper OR rolname = :tenant AND EXISTS (
	SELECT FROM pg_available_extensions JOIN pg_available_extension_versions USING (name)
	WHERE name = :extension AND version = default_version AND (trusted OR NOT superuser)));
