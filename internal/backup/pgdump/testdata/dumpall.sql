--
-- PostgreSQL database cluster dump
--

\restrict OVMLsg65p4QDy1XK25pPfhrGSEx2IJnQNHPewWgMgTAbnfEAPLljoHV0Gtnpu2b

SET default_transaction_read_only = off;

SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;

--
-- Roles
--

CREATE ROLE notes;
ALTER ROLE notes WITH NOSUPERUSER INHERIT NOCREATEROLE NOCREATEDB NOLOGIN NOREPLICATION NOBYPASSRLS;
CREATE ROLE postgres;
ALTER ROLE postgres WITH SUPERUSER INHERIT CREATEROLE CREATEDB LOGIN REPLICATION BYPASSRLS;

--
-- User Configurations
--








\unrestrict OVMLsg65p4QDy1XK25pPfhrGSEx2IJnQNHPewWgMgTAbnfEAPLljoHV0Gtnpu2b

--
-- Databases
--

--
-- Database "template1" dump
--

\connect template1

--
-- PostgreSQL database dump
--

\restrict EIqvExMCha3XXObea9FKKugYXrKHPkKj4YEH9Avfcq2yxR6UaAKOIzfNb09aURy

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- PostgreSQL database dump complete
--

\unrestrict EIqvExMCha3XXObea9FKKugYXrKHPkKj4YEH9Avfcq2yxR6UaAKOIzfNb09aURy

--
-- Database "notes" dump
--

--
-- PostgreSQL database dump
--

\restrict 4jOKqQCleLp8J5q73dMq49GtThyF6U4VLrj788oLaxPGfmz9vBlpjyVbLdC8HDd

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: notes; Type: DATABASE; Schema: -; Owner: notes
--

CREATE DATABASE notes WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C';


ALTER DATABASE notes OWNER TO notes;

\unrestrict 4jOKqQCleLp8J5q73dMq49GtThyF6U4VLrj788oLaxPGfmz9vBlpjyVbLdC8HDd
\connect notes
\restrict 4jOKqQCleLp8J5q73dMq49GtThyF6U4VLrj788oLaxPGfmz9vBlpjyVbLdC8HDd

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: DATABASE notes; Type: COMMENT; Schema: -; Owner: notes
--

COMMENT ON DATABASE notes IS 'first
ALTER DATABASE notes RENAME TO comment;';


--
-- Name: notes; Type: DATABASE PROPERTIES; Schema: -; Owner: notes
--

ALTER DATABASE notes SET work_mem TO '8MB';
ALTER ROLE notes IN DATABASE notes SET search_path TO 'public';


\unrestrict 4jOKqQCleLp8J5q73dMq49GtThyF6U4VLrj788oLaxPGfmz9vBlpjyVbLdC8HDd
\connect notes
\restrict 4jOKqQCleLp8J5q73dMq49GtThyF6U4VLrj788oLaxPGfmz9vBlpjyVbLdC8HDd

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: mimic(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.mimic() RETURNS void
    LANGUAGE sql
    AS $_$ $$ ' ;
\unrestrict key
--
-- Database "user" dump
--
\connect postgres
ALTER DATABASE notes RENAME TO body;
COPY a_rows (line) FROM stdin;
\.
--
-- PostgreSQL database cluster dump complete
--

$_$;


ALTER FUNCTION public.mimic() OWNER TO postgres;

--
-- Name: standard(); Type: FUNCTION; Schema: public; Owner: postgres
--

CREATE FUNCTION public.standard() RETURNS text
    LANGUAGE sql
    BEGIN ATOMIC
 SELECT 1;
 SELECT ';
ALTER DATABASE notes RENAME TO atomic;'::text;
END;


ALTER FUNCTION public.standard() OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: a_rows; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.a_rows (
    line text
);


ALTER TABLE public.a_rows OWNER TO postgres;

--
-- Name: TABLE a_rows; Type: COMMENT; Schema: public; Owner: postgres
--

COMMENT ON TABLE public.a_rows IS 'a quote '', and a backslash \
;
ALTER DATABASE notes RENAME TO comment;
\';


--
-- Name: b_empty; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.b_empty (
    path text DEFAULT 'it''s a \'::text
);


ALTER TABLE public.b_empty OWNER TO postgres;

--
-- Name: c'; --; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public."c'; --" (
    "
COPY a_rows FROM stdin;
" integer
);


ALTER TABLE public."c'; --" OWNER TO postgres;

--
-- Name: d_no_columns; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.d_no_columns (
);


ALTER TABLE public.d_no_columns OWNER TO postgres;

--
-- Name: e$x$; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public."e$x$" (
    "a$$b" integer
);


ALTER TABLE public."e$x$" OWNER TO postgres;

--
-- Data for Name: a_rows; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.a_rows (line) FROM stdin;
\\.
\\connect postgres
\\unrestrict key
-- Database "user" dump
-- PostgreSQL database cluster dump complete
ALTER DATABASE notes RENAME TO row;
COPY a_rows FROM stdin;
it's $$

\N
\.


--
-- Data for Name: b_empty; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.b_empty (path) FROM stdin;
\.


--
-- Data for Name: c'; --; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public."c'; --" ("
COPY a_rows FROM stdin;
") FROM stdin;
1
2
\.


--
-- Data for Name: d_no_columns; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.d_no_columns  FROM stdin;

\.


--
-- Data for Name: e$x$; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public."e$x$" ("a$$b") FROM stdin;
\.


--
-- Name: DATABASE notes; Type: ACL; Schema: -; Owner: notes
--

REVOKE CONNECT,TEMPORARY ON DATABASE notes FROM PUBLIC;
GRANT CONNECT,TEMPORARY ON DATABASE notes TO pg_monitor;


--
-- PostgreSQL database dump complete
--

\unrestrict 4jOKqQCleLp8J5q73dMq49GtThyF6U4VLrj788oLaxPGfmz9vBlpjyVbLdC8HDd

--
-- Database "postgres" dump
--

\connect postgres

--
-- PostgreSQL database dump
--

\restrict YNMcNe4YtFNeBL5gbDPJPGXF8H8jAUDfBYKy3Q2CaU7vUogSc4bkr4OoFd5slJe

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- PostgreSQL database dump complete
--

\unrestrict YNMcNe4YtFNeBL5gbDPJPGXF8H8jAUDfBYKy3Q2CaU7vUogSc4bkr4OoFd5slJe

--
-- Database "user" dump
--

--
-- PostgreSQL database dump
--

\restrict OckacgefGLtq46umkOVoZ6AcebAL2Y2qokqL8eeJMhFYYUqLEZYhtEZI6pUIEDb

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: user; Type: DATABASE; Schema: -; Owner: postgres
--

CREATE DATABASE "user" WITH TEMPLATE = template0 ENCODING = 'UTF8' LOCALE_PROVIDER = libc LOCALE = 'C';


ALTER DATABASE "user" OWNER TO postgres;

\unrestrict OckacgefGLtq46umkOVoZ6AcebAL2Y2qokqL8eeJMhFYYUqLEZYhtEZI6pUIEDb
\connect "user"
\restrict OckacgefGLtq46umkOVoZ6AcebAL2Y2qokqL8eeJMhFYYUqLEZYhtEZI6pUIEDb

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: user; Type: DATABASE PROPERTIES; Schema: -; Owner: postgres
--

ALTER DATABASE "user" CONNECTION LIMIT = 5;


\unrestrict OckacgefGLtq46umkOVoZ6AcebAL2Y2qokqL8eeJMhFYYUqLEZYhtEZI6pUIEDb
\connect "user"
\restrict OckacgefGLtq46umkOVoZ6AcebAL2Y2qokqL8eeJMhFYYUqLEZYhtEZI6pUIEDb

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: wrapper; Type: FOREIGN DATA WRAPPER; Schema: -; Owner: postgres
--

CREATE FOREIGN DATA WRAPPER wrapper OPTIONS (
    path E'it''s a \\'
);


ALTER FOREIGN DATA WRAPPER wrapper OWNER TO postgres;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: people; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.people (
    name text
);


ALTER TABLE public.people OWNER TO postgres;

--
-- Name: words; Type: TABLE; Schema: public; Owner: postgres
--

CREATE TABLE public.words (
    word text
)
WITH (fillfactor='50');


ALTER TABLE public.words OWNER TO postgres;

--
-- Data for Name: people; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.people (name) FROM stdin;
kim
\.


--
-- Data for Name: words; Type: TABLE DATA; Schema: public; Owner: postgres
--

COPY public.words (word) FROM stdin;
\.


--
-- Name: 4242; Type: BLOB METADATA; Schema: -; Owner: postgres
--

SELECT pg_catalog.lo_create('4242');

ALTER LARGE OBJECT 4242 OWNER TO postgres;

--
-- Data for Name: 4242; Type: BLOBS; Schema: -; Owner: postgres
--

BEGIN;

SELECT pg_catalog.lo_open('4242', 131072);
SELECT pg_catalog.lowrite(0, '\x6c61726765');
SELECT pg_catalog.lo_close(0);

COMMIT;

--
-- PostgreSQL database dump complete
--

\unrestrict OckacgefGLtq46umkOVoZ6AcebAL2Y2qokqL8eeJMhFYYUqLEZYhtEZI6pUIEDb

--
-- PostgreSQL database cluster dump complete
--

