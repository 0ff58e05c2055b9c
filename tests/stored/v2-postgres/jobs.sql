SELECT pg_catalog.set_config('search_path', '', false);
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.job_documents (
    job_id text NOT NULL COLLATE pg_catalog."C",
    request text NOT NULL,
    result text,
    manifest text,
    body text,
    is_rendered bigint NOT NULL
);
CREATE TABLE public.job_labels (
    label text NOT NULL COLLATE pg_catalog."C",
    job_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.jobs (
    id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL,
    verdict text,
    attempts bigint DEFAULT 0 NOT NULL,
    lost_attempts bigint DEFAULT 0 NOT NULL,
    failed_attempts bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL,
    started_at bigint,
    finished_at bigint,
    expires_at bigint,
    idempotency_key text COLLATE pg_catalog."C",
    body_sha256 bytea,
    labels text NOT NULL,
    totals text,
    error text,
    track text COLLATE pg_catalog."C",
    ticket bigint,
    run bigint,
    owner text NOT NULL,
    sources text NOT NULL,
    turn bigint NOT NULL,
    not_before bigint DEFAULT 0 NOT NULL,
    lease_until bigint DEFAULT 0 NOT NULL,
    progress text,
    notify text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='2000');
CREATE TABLE public.loose_folders (
    job_id text NOT NULL COLLATE pg_catalog."C",
    attempt bigint NOT NULL,
    holds text NOT NULL,
    found_at bigint,
    is_emptied bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.outbox (
    id text NOT NULL COLLATE pg_catalog."C",
    hook text NOT NULL,
    job_id text NOT NULL,
    payload text NOT NULL,
    attempts bigint DEFAULT 0 NOT NULL,
    due_at bigint NOT NULL
);
CREATE TABLE public.runs (
    track text NOT NULL COLLATE pg_catalog."C",
    run bigint NOT NULL,
    job_id text NOT NULL COLLATE pg_catalog."C",
    attempt bigint NOT NULL,
    row_count bigint NOT NULL,
    verdict text NOT NULL,
    accepted bigint DEFAULT 0 NOT NULL,
    created_at bigint NOT NULL,
    snapshot text NOT NULL
);
CREATE TABLE public.tracks (
    name text NOT NULL COLLATE pg_catalog."C",
    keep bigint DEFAULT 8 NOT NULL,
    last_run bigint DEFAULT 0 NOT NULL,
    last_ticket bigint DEFAULT 0 NOT NULL,
    owner text NOT NULL,
    sources text NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES (1, 'jobs', '2026-12-26 11:31:56.208107+00', true, '\x52e7782be9c9868e2dce915e67f7565e3a7a571999226e9f46c3c48bf1d8ce27c5c7abc9b3f7054bd0ec05b8a535cc82', 26602783);
INSERT INTO public.job_documents VALUES ('01a2b21f-2955-7684-9a41-75475447bb4c', '{"path_a":"a.parquet","path_b":"b.parquet","on":["id"],"labels":{"dag":"orders"}}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[{"name":"amount","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"0.250","b":"0.500","count":1},{"a":"0.375","b":"0.750","count":1}],"largest_difference":0.375,"cause":null},{"name":"due","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null},{"name":"term","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null},{"name":"list","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":[2,1],"b":[2,2],"count":1},{"a":[3,1],"b":[3,2],"count":1}],"largest_difference":null,"cause":null},{"name":"struct","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null},{"name":"bytes","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null}],"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."},{"rule":"changed","level":"fail","limit":0,"actual":2,"detail":"Changed rows: 2, where none are allowed."}]},"inputs":{"a":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2026-12-26T11:31:56.105Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2026-12-26T11:31:56.125Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":1,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":["id"],"compared":["amount","due","term","list","struct","bytes"],"unordered":[false,false]},"segments":[[{"rows":1}],[{"rows":1}],[{"rows":2,"changes":{"0":2,"3":2}}]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2a80-7635-ba26-1e7e9711ae61', '{"path_a":"a.parquet","path_b":"b.parquet","mode":"schema"}', '{"mode":"schema","outcome":"same_schema","summary":"Same schema","row_count_a":null,"row_count_b":null,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2026-12-26T11:31:56.105Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2026-12-26T11:31:56.125Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":1,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":[],"compared":[],"unordered":[false,false]},"segments":[[],[],[]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2ad5-7319-bd46-d36fe1361a9e', '{"a":{"columns":["v"]},"b":{"columns":["v"]},"mode":"ordered"}', '{"mode":"ordered","outcome":"different","summary":"+0 added, -0 removed, ~1 changed, 2 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":0,"only_in_b_count":0,"changed_count":1,"unchanged_count":2,"within_tolerance_count":0,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"v","type":"untyped"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[{"name":"v","changed_count":1,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"a","b":"b","count":1}],"largest_difference":null,"cause":null}],"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"changed","level":"fail","limit":0,"actual":1,"detail":"Changed rows: 1, where none are allowed."}]},"inputs":{"a":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":1,"layout":{"columns":[[{"name":"v","type":"untyped"}],[{"name":"v","type":"untyped"}]],"arrow_types":[["Utf8"],["Utf8"]],"keys":[],"compared":["v"],"unordered":[false,false]},"segments":[[],[],[{"rows":1,"changes":{"0":1}}]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2b39-7242-a05f-7663c0e162a1', '{"path_a":"a.parquet","path_b":"b.parquet","on":["absent"]}', NULL, NULL, NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2b65-73d6-a1f5-9afa829e9678', '{"source":{"path":"a.parquet"},"on":["id"],"redact":["term"]}', '{"mode":"join","outcome":"baseline","summary":"Baseline of 3 rows","row_count_a":null,"row_count_b":3,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":null,"b":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2026-12-26T11:31:56.105Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":1,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":[],"compared":[],"unordered":[false,false]},"segments":[[],[],[]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2bb2-7383-a8d6-613ff1426413', '{"source":{"path":"b.parquet"},"on":["id"],"redact":["term"]}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[{"name":"amount","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"0.250","b":"0.500","count":1},{"a":"0.375","b":"0.750","count":1}],"largest_difference":0.375,"cause":null},{"name":"due","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null},{"name":"term","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null},{"name":"list","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":[2,1],"b":[2,2],"count":1},{"a":[3,1],"b":[3,2],"count":1}],"largest_difference":null,"cause":null},{"name":"struct","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null},{"name":"bytes","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null}],"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."},{"rule":"changed","level":"fail","limit":0,"actual":2,"detail":"Changed rows: 2, where none are allowed."}]},"inputs":{"a":{"format":"track","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":"t","run":1,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2026-12-26T11:31:56.125Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":1,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":["id"],"compared":["amount","due","term","list","struct","bytes"],"unordered":[false,false]},"segments":[[{"rows":1}],[{"rows":1}],[{"rows":2,"changes":{"0":2,"3":2}}]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2d47-7476-82bc-70dd739f7b57', '{"a":{"columns":["v"]},"b":{"columns":["v"]}}', NULL, NULL, '{"a":{"columns":["v"],"rows":[["a"], [1.5], [null]]},"b":{"columns":["v"],"rows":[["b"], [1.5], [null]]}}', 0);
INSERT INTO public.job_documents VALUES ('01a2b21f-2d81-76f6-a559-a521a911992a', '{"a":{"track":"t","run":1},"b":{"track":"t","run":2},"on":["id"]}', NULL, NULL, '{"a":{"track":"t","run":1},"b":{"track":"t","run":2},"on":["id"]}', 0);
INSERT INTO public.job_labels VALUES ('dag:orders', '01a2b21f-2955-7684-9a41-75475447bb4c');
INSERT INTO public.jobs VALUES ('01a2b21f-2955-7684-9a41-75475447bb4c', 'succeeded', 'fail', 1, 0, 0, 1798284716373, 1798284716410, 1798284716534, 4951884716534, NULL, NULL, '{"dag":"orders"}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null}', NULL, NULL, NULL, NULL, '', '<local>', 0, 0, 1798284741410, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2a80-7635-ba26-1e7e9711ae61', 'succeeded', 'pass', 1, 0, 0, 1798284716672, 1798284716683, 1798284716699, 4951884716699, NULL, NULL, '{}', '{"mode":"schema","outcome":"same_schema","summary":"Same schema","row_count_a":null,"row_count_b":null,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null}', NULL, NULL, NULL, NULL, '', '<local>', 0, 0, 1798284741683, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2ad5-7319-bd46-d36fe1361a9e', 'succeeded', 'fail', 1, 0, 0, 1798284716757, 1798284716775, 1798284716812, 4951884716812, NULL, NULL, '{}', '{"mode":"ordered","outcome":"different","summary":"+0 added, -0 removed, ~1 changed, 2 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":0,"only_in_b_count":0,"changed_count":1,"unchanged_count":2,"within_tolerance_count":0,"shared_keys":null}', NULL, NULL, NULL, NULL, '', '', 0, 0, 1798284741775, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2b39-7242-a05f-7663c0e162a1', 'failed', NULL, 1, 0, 0, 1798284716857, 1798284716862, 1798284716874, 4951884716874, NULL, NULL, '{}', NULL, '{"type":"urn:diffgate:problem:column_not_found","title":"Column not found","status":422,"code":"column_not_found","retryable":false,"detail":"`on` names the column \"absent\", but the columns are \"id\", \"amount\", \"due\", \"term\", \"list\", \"struct\", \"bytes\"","errors":[]}', NULL, NULL, NULL, '', '<local>', 0, 0, 1798284741862, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2b65-73d6-a1f5-9afa829e9678', 'succeeded', 'pass', 1, 0, 0, 1798284716901, 1798284716912, 1798284716944, 4951884716944, NULL, NULL, '{}', '{"mode":"join","outcome":"baseline","summary":"Baseline of 3 rows","row_count_a":null,"row_count_b":3,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null}', NULL, 't', 1, 1, '', '<local>', 0, 0, 1798284741912, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2bb2-7383-a8d6-613ff1426413', 'succeeded', 'fail', 1, 0, 0, 1798284716978, 1798284717006, 1798284717098, 4951884717098, NULL, NULL, '{}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null}', NULL, 't', 2, 2, '', '<local>', 0, 0, 1798284742006, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2d47-7476-82bc-70dd739f7b57', 'queued', NULL, 0, 0, 0, 1798284717383, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '', 0, 0, 0, NULL, '[]');
INSERT INTO public.jobs VALUES ('01a2b21f-2d81-76f6-a559-a521a911992a', 'queued', NULL, 0, 0, 0, 1798284717441, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '<local>', 1, 0, 0, NULL, '[]');
INSERT INTO public.loose_folders VALUES ('01a2b21f-2b39-7242-a05f-7663c0e162a1', 1, 'rows', 1798284716903, 1);
INSERT INTO public.runs VALUES ('t', 1, '01a2b21f-2b65-73d6-a1f5-9afa829e9678', 1, 3, 'pass', 0, 1798284716944, '{"version":1,"rows":3,"files":1,"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":["term"]}');
INSERT INTO public.runs VALUES ('t', 2, '01a2b21f-2bb2-7383-a8d6-613ff1426413', 1, 3, 'fail', 0, 1798284717098, '{"version":1,"rows":3,"files":1,"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":["term"]}');
INSERT INTO public.tracks VALUES ('t', 8, 2, 2, '', '<local>');
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.job_documents
    ADD CONSTRAINT job_documents_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.job_labels
    ADD CONSTRAINT job_labels_pkey PRIMARY KEY (label, job_id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_idempotency_key_key UNIQUE (idempotency_key);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.loose_folders
    ADD CONSTRAINT loose_folders_pkey PRIMARY KEY (job_id, attempt, holds);
ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (track, run);
ALTER TABLE ONLY public.tracks
    ADD CONSTRAINT tracks_pkey PRIMARY KEY (name);
CREATE INDEX job_labels_by_job ON public.job_labels USING btree (job_id);
CREATE INDEX jobs_by_expiry ON public.jobs USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX jobs_by_owner ON public.jobs USING btree (owner, turn) WHERE (status = 'queued'::text);
CREATE INDEX jobs_by_status ON public.jobs USING btree (status, id);
CREATE INDEX jobs_by_turn ON public.jobs USING btree (turn, id) WHERE (status = 'queued'::text);
CREATE INDEX jobs_by_verdict ON public.jobs USING btree (verdict, id) WHERE (verdict IS NOT NULL);
CREATE INDEX jobs_in_line ON public.jobs USING btree (track, ticket) WHERE (status = ANY (ARRAY['queued'::text, 'running'::text]));
CREATE INDEX outbox_by_time ON public.outbox USING btree (due_at);
ALTER TABLE ONLY public.job_documents
    ADD CONSTRAINT job_documents_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.job_labels
    ADD CONSTRAINT job_labels_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_track_fkey FOREIGN KEY (track) REFERENCES public.tracks(name) ON DELETE CASCADE;
