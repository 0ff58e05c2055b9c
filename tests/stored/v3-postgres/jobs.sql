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
    notify text,
    kind text DEFAULT 'diff'::text NOT NULL,
    parent_id text COLLATE pg_catalog."C",
    open_children bigint DEFAULT 0 NOT NULL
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
INSERT INTO public._sqlx_migrations VALUES (1, 'jobs', '2026-12-29 03:06:51.118314+00', true, '\x52e7782be9c9868e2dce915e67f7565e3a7a571999226e9f46c3c48bf1d8ce27c5c7abc9b3f7054bd0ec05b8a535cc82', 42836280);
INSERT INTO public._sqlx_migrations VALUES (2, 'kinds', '2026-12-29 03:06:51.159497+00', true, '\x28e263cda54114f2d8a2538df568db583299dfb9cbac14f6dd5cf1e134c954ffbdc1256937074a1a1e162954e4bc5030', 10659456);
INSERT INTO public.job_documents VALUES ('01a2bfc3-d571-7273-938f-8809dff93b73', '{"path_a":"a.parquet","path_b":"b.parquet","on":["id"],"labels":{"dag":"orders"}}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[{"name":"amount","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"0.250","b":"0.500","count":1},{"a":"0.375","b":"0.750","count":1}],"largest_difference":0.375,"cause":null,"causes":[]},{"name":"due","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"term","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"list","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":[2,1],"b":[2,2],"count":1},{"a":[3,1],"b":[3,2],"count":1}],"largest_difference":null,"cause":null,"causes":[]},{"name":"struct","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"bytes","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]}],"examined_count":2,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."},{"rule":"changed","level":"fail","limit":0,"actual":2,"detail":"Changed rows: 2, where none are allowed."}]},"inputs":{"a":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2026-12-29T03:06:50.819Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2026-12-29T03:06:50.846Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":["id"],"compared":["amount","due","term","list","struct","bytes"],"unordered":[false,false]},"segments":[[{"rows":1,"checksum":3103601795,"bytes":1316}],[{"rows":1,"checksum":3746209289,"bytes":1316}],[{"rows":2,"checksum":1449268684,"bytes":7100,"changes":{"0":2,"3":2}}]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-dd64-739d-a36e-3baff6355e0c', '{"path_a":"a.parquet","path_b":"b.parquet","mode":"schema"}', '{"mode":"schema","outcome":"same_schema","summary":"Same schema","row_count_a":null,"row_count_b":null,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"examined_count":0,"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2026-12-29T03:06:50.819Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2026-12-29T03:06:50.846Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":[],"compared":[],"unordered":[false,false]},"segments":[[],[],[]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-de77-7559-a40e-94d448dfa5f4', '{"a":{"columns":["v"]},"b":{"columns":["v"]},"mode":"ordered"}', '{"mode":"ordered","outcome":"different","summary":"+0 added, -0 removed, ~1 changed, 2 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":0,"only_in_b_count":0,"changed_count":1,"unchanged_count":2,"within_tolerance_count":0,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"v","type":"untyped"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[{"name":"v","changed_count":1,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"a","b":"b","count":1}],"largest_difference":null,"cause":null,"causes":[]}],"examined_count":1,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"changed","level":"fail","limit":0,"actual":1,"detail":"Changed rows: 1, where none are allowed."}]},"inputs":{"a":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"v","type":"untyped"}],[{"name":"v","type":"untyped"}]],"arrow_types":[["Utf8"],["Utf8"]],"keys":[],"compared":["v"],"unordered":[false,false]},"segments":[[],[],[{"rows":1,"checksum":3075525053,"bytes":4904,"changes":{"0":1}}]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-df79-7274-8728-5a9c6206d62e', '{"path_a":"a.parquet","path_b":"b.parquet","on":["absent"]}', NULL, NULL, NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-e068-7316-9208-264d2d20389d', '{"source":{"path":"a.parquet"},"on":["id"],"redact":["term"]}', '{"mode":"join","outcome":"baseline","summary":"Baseline of 3 rows","row_count_a":null,"row_count_b":3,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"examined_count":0,"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":null,"b":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2026-12-29T03:06:50.819Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":[],"compared":[],"unordered":[false,false]},"segments":[[],[],[]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-e1a3-7283-ad9e-e8211cf82aca', '{"source":{"path":"b.parquet"},"on":["id"],"redact":["term"]}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[{"name":"amount","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"0.250","b":"0.500","count":1},{"a":"0.375","b":"0.750","count":1}],"largest_difference":0.375,"cause":null,"causes":[]},{"name":"due","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"term","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"list","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":[2,1],"b":[2,2],"count":1},{"a":[3,1],"b":[3,2],"count":1}],"largest_difference":null,"cause":null,"causes":[]},{"name":"struct","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"bytes","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]}],"examined_count":2,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."},{"rule":"changed","level":"fail","limit":0,"actual":2,"detail":"Changed rows: 2, where none are allowed."}]},"inputs":{"a":{"format":"track","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":"t","run":1,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2026-12-29T03:06:50.846Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":["id"],"compared":["amount","due","term","list","struct","bytes"],"unordered":[false,false]},"segments":[[{"rows":1,"checksum":648251638,"bytes":1388}],[{"rows":1,"checksum":1720924893,"bytes":1388}],[{"rows":2,"checksum":3217815698,"bytes":7244,"changes":{"0":2,"3":2}}]]}', NULL, 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-e8a3-75bd-b4b5-c7f9065b2f4e', '{"a":{"columns":["v"]},"b":{"columns":["v"]}}', NULL, NULL, '{"a":{"columns":["v"],"rows":[["a"], [1.5], [null]]},"b":{"columns":["v"],"rows":[["b"], [1.5], [null]]}}', 0);
INSERT INTO public.job_documents VALUES ('01a2bfc3-e9bb-753b-b2db-1a252235ab66', '{"a":{"track":"t","run":1},"b":{"track":"t","run":2},"on":["id"]}', NULL, NULL, '{"a":{"track":"t","run":1},"b":{"track":"t","run":2},"on":["id"]}', 0);
INSERT INTO public.job_labels VALUES ('dag:orders', '01a2bfc3-d571-7273-938f-8809dff93b73');
INSERT INTO public.jobs VALUES ('01a2bfc3-d571-7273-938f-8809dff93b73', 'succeeded', 'fail', 1, 0, 0, 1798513612145, 1798513612238, 1798513613519, 4952113613519, NULL, NULL, '{"dag":"orders"}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null}', NULL, NULL, NULL, NULL, '', '<local>', 0, 0, 1798513637238, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-dd64-739d-a36e-3baff6355e0c', 'succeeded', 'pass', 1, 0, 0, 1798513614180, 1798513614200, 1798513614301, 4952113614301, NULL, NULL, '{}', '{"mode":"schema","outcome":"same_schema","summary":"Same schema","row_count_a":null,"row_count_b":null,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null}', NULL, NULL, NULL, NULL, '', '<local>', 0, 0, 1798513639200, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-de77-7559-a40e-94d448dfa5f4', 'succeeded', 'fail', 1, 0, 0, 1798513614455, 1798513614472, 1798513614579, 4952113614579, NULL, NULL, '{}', '{"mode":"ordered","outcome":"different","summary":"+0 added, -0 removed, ~1 changed, 2 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":0,"only_in_b_count":0,"changed_count":1,"unchanged_count":2,"within_tolerance_count":0,"shared_keys":null}', NULL, NULL, NULL, NULL, '', '', 0, 0, 1798513639472, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-df79-7274-8728-5a9c6206d62e', 'failed', NULL, 1, 0, 0, 1798513614713, 1798513614723, 1798513614765, 4952113614765, NULL, NULL, '{}', NULL, '{"type":"urn:diffgate:problem:column_not_found","title":"Column not found","status":422,"code":"column_not_found","retryable":false,"detail":"`on` names the column \"absent\", but the columns are \"id\", \"amount\", \"due\", \"term\", \"list\", \"struct\", \"bytes\"","errors":[]}', NULL, NULL, NULL, '', '<local>', 0, 0, 1798513639723, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-e068-7316-9208-264d2d20389d', 'succeeded', 'pass', 1, 0, 0, 1798513614952, 1798513614966, 1798513615104, 4952113615104, NULL, NULL, '{}', '{"mode":"join","outcome":"baseline","summary":"Baseline of 3 rows","row_count_a":null,"row_count_b":3,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null}', NULL, 't', 1, 1, '', '<local>', 0, 0, 1798513639966, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-e1a3-7283-ad9e-e8211cf82aca', 'succeeded', 'fail', 1, 0, 0, 1798513615267, 1798513615292, 1798513615724, 4952113615724, NULL, NULL, '{}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null}', NULL, 't', 2, 2, '', '<local>', 0, 0, 1798513640292, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-e8a3-75bd-b4b5-c7f9065b2f4e', 'queued', NULL, 0, 0, 0, 1798513617059, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '', 0, 0, 0, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.jobs VALUES ('01a2bfc3-e9bb-753b-b2db-1a252235ab66', 'queued', NULL, 0, 0, 0, 1798513617339, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '<local>', 1, 0, 0, NULL, '[]', 'diff', NULL, 0);
INSERT INTO public.loose_folders VALUES ('01a2bfc3-df79-7274-8728-5a9c6206d62e', 1, 'rows', 1798513614872, 1);
INSERT INTO public.runs VALUES ('t', 1, '01a2bfc3-e068-7316-9208-264d2d20389d', 1, 3, 'pass', 0, 1798513615104, '{"version":2,"rows":3,"files":1,"checksums":[1612612618],"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":["term"],"hidden":[],"first_rows":{"headers":[],"upper_headers":[]},"bare_nulls":[],"quoted_nulls":[]}');
INSERT INTO public.runs VALUES ('t', 2, '01a2bfc3-e1a3-7283-ad9e-e8211cf82aca', 1, 3, 'fail', 0, 1798513615724, '{"version":2,"rows":3,"files":1,"checksums":[1884194061],"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":["term"],"hidden":[],"first_rows":{"headers":[],"upper_headers":[]},"bare_nulls":[],"quoted_nulls":[]}');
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
