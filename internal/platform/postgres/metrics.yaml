tenant:
  query: |
    SELECT r.rolname AS role, r.rolconnlimit AS connection_limit, count(a.pid) AS connections
    FROM pg_catalog.pg_roles r
    LEFT JOIN pg_catalog.pg_stat_activity a ON a.usesysid = r.oid AND a.backend_type = 'client backend'
    WHERE r.rolconnlimit > 0
    GROUP BY r.rolname, r.rolconnlimit
  metrics:
    - role: {usage: LABEL, description: The tenant's role}
    - connection_limit: {usage: GAUGE, description: How many connections it may have}
    - connections: {usage: GAUGE, description: How many connections it has}
