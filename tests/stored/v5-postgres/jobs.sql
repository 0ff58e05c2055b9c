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
    is_rendered bigint NOT NULL,
    fitting text,
    held text
);
CREATE TABLE public.job_labels (
    label text NOT NULL COLLATE pg_catalog."C",
    job_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.job_uploads (
    upload_id text NOT NULL COLLATE pg_catalog."C",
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
    open_children bigint DEFAULT 0 NOT NULL,
    place bigint,
    subject text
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
CREATE TABLE public.suite_tables (
    suite_id text NOT NULL COLLATE pg_catalog."C",
    place bigint NOT NULL,
    standing text NOT NULL COLLATE pg_catalog."C",
    record text NOT NULL,
    remarks text,
    future_job text
);
CREATE TABLE public.tracks (
    name text NOT NULL COLLATE pg_catalog."C",
    keep bigint DEFAULT 8 NOT NULL,
    last_run bigint DEFAULT 0 NOT NULL,
    last_ticket bigint DEFAULT 0 NOT NULL,
    owner text NOT NULL,
    sources text NOT NULL
);
CREATE TABLE public.uploads (
    id text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL,
    bytes bigint NOT NULL,
    is_whole bigint DEFAULT 0 NOT NULL,
    expires_at bigint NOT NULL
);
INSERT INTO public._sqlx_migrations VALUES (1, 'jobs', '2027-01-01 10:53:37.538719+00', true, '\x52e7782be9c9868e2dce915e67f7565e3a7a571999226e9f46c3c48bf1d8ce27c5c7abc9b3f7054bd0ec05b8a535cc82', 8310185);
INSERT INTO public._sqlx_migrations VALUES (2, 'kinds', '2027-01-01 10:53:37.547437+00', true, '\x28e263cda54114f2d8a2538df568db583299dfb9cbac14f6dd5cf1e134c954ffbdc1256937074a1a1e162954e4bc5030', 820393);
INSERT INTO public._sqlx_migrations VALUES (3, 'suites', '2027-01-01 10:53:37.548395+00', true, '\xfdc9037203823e2e3d73283c06b6fa44257d590496b487e0f39d0fabcdb382a72e21c085506dbd0201dcab03bffdef26', 2644354);
INSERT INTO public._sqlx_migrations VALUES (4, 'held sources', '2027-01-01 10:53:37.551221+00', true, '\xe6f03707106b1b4cc644c5b8cec382ee398e41007abf6715d565fb99386dfdc18c5be8d7366d20046e3934f5a47aa23d', 446175);
INSERT INTO public._sqlx_migrations VALUES (5, 'uploads', '2027-01-01 10:53:37.551791+00', true, '\x64302e08019fd621c498605cea13a98efbdf236efc7e6cae455ee67cc0694cec88c94e5d2a76593066ba6abd82a54723', 2494931);
INSERT INTO public._sqlx_migrations VALUES (6, 'subjects', '2027-01-01 10:53:37.55445+00', true, '\x2775cbddd20d327eccfe84aab51523685fe72b18ecbb7a7f391f80c29a03bb9a392320107db821a4a0a26a158b2e0809', 835677);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3ddf-772d-8940-35976baf701d', '{"path_a":"a.parquet","path_b":"b.parquet","on":["id"],"labels":{"dag":"orders"}}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"columns":["id"],"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[{"name":"amount","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"0.250","b":"0.500","count":1},{"a":"0.375","b":"0.750","count":1}],"largest_difference":0.375,"cause":null,"causes":[]},{"name":"due","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"term","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"list","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":[2,1],"b":[2,2],"count":1},{"a":[3,1],"b":[3,2],"count":1}],"largest_difference":null,"cause":null,"causes":[]},{"name":"struct","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"bytes","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]}],"examined_count":2,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."},{"rule":"changed","level":"fail","limit":0,"actual":2,"detail":"Changed rows: 2, where none are allowed."}]},"inputs":{"a":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2027-01-01T10:53:37.504Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2027-01-01T10:53:37.506Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":["id"],"compared":["amount","due","term","list","struct","bytes"],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":[],"excused":null,"key_readings":[{"read_as":"decimal","ignore_case":false,"ignore_spaces":false,"day_first":null,"decimal":null}]},"segments":[[{"rows":1,"checksum":3103601795,"bytes":1316}],[{"rows":1,"checksum":3746209289,"bytes":1316}],[{"rows":2,"checksum":1449268684,"bytes":7100,"changes":{"0":2,"3":2}}]],"key_files":[{"checksum":703632514}],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3e39-7643-a842-78bffe06891f', '{"path_a":"a.parquet","path_b":"b.parquet","mode":"schema"}', '{"mode":"schema","outcome":"same_schema","summary":"Same schema","row_count_a":null,"row_count_b":null,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"examined_count":0,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2027-01-01T10:53:37.504Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2027-01-01T10:53:37.506Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","FixedSizeBinary(12)","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":[],"compared":[],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":[],"excused":null,"key_readings":[]},"segments":[[],[],[]],"key_files":[],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3e5f-76c4-be1f-425ee6b88f0d', '{"a":{"columns":["v"]},"b":{"columns":["v"]},"mode":"ordered"}', '{"mode":"ordered","outcome":"different","summary":"+0 added, -0 removed, ~1 changed, 2 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":0,"only_in_b_count":0,"changed_count":1,"unchanged_count":2,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"v","type":"untyped"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[{"name":"v","changed_count":1,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"a","b":"b","count":1}],"largest_difference":null,"cause":null,"causes":[]}],"examined_count":1,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"changed","level":"fail","limit":0,"actual":1,"detail":"Changed rows: 1, where none are allowed."}]},"inputs":{"a":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"v","type":"untyped"}],[{"name":"v","type":"untyped"}]],"arrow_types":[["Utf8"],["Utf8"]],"keys":[],"compared":["v"],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":[],"excused":null,"key_readings":[]},"segments":[[],[],[{"rows":1,"checksum":3075525053,"bytes":4904,"changes":{"0":1}}]],"key_files":[],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3e90-73c3-af12-06e748c14eb4', '{"path_a":"a.parquet","path_b":"b.parquet","on":["absent"]}', NULL, NULL, NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3eda-75e0-b9c4-a6216906070c', '{"source":{"path":"b.parquet"},"on":["id"],"redact":["term"]}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"columns":["id"],"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[{"name":"amount","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":"0.250","b":"0.500","count":1},{"a":"0.375","b":"0.750","count":1}],"largest_difference":0.375,"cause":null,"causes":[]},{"name":"due","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"term","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"list","changed_count":2,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[{"a":[2,1],"b":[2,2],"count":1},{"a":[3,1],"b":[3,2],"count":1}],"largest_difference":null,"cause":null,"causes":[]},{"name":"struct","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]},{"name":"bytes","changed_count":0,"became_null":0,"was_null":0,"within_tolerance_count":0,"respelled_count":0,"top_changes":[],"largest_difference":null,"cause":null,"causes":[]}],"examined_count":2,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."},{"rule":"changed","level":"fail","limit":0,"actual":2,"detail":"Changed rows: 2, where none are allowed."}]},"inputs":{"a":{"format":"track","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":"t","run":1,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]},"b":{"format":"parquet","file_count":1,"files":[{"path":"b.parquet","bytes":1142,"etag":null,"modified":"2027-01-01T10:53:37.506Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":["id"],"compared":["amount","due","term","list","struct","bytes"],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":["term","term"],"excused":null,"key_readings":[{"read_as":"decimal","ignore_case":false,"ignore_spaces":false,"day_first":null,"decimal":null}]},"segments":[[{"rows":1,"checksum":648251638,"bytes":1388}],[{"rows":1,"checksum":1720924893,"bytes":1388}],[{"rows":2,"checksum":3217815698,"bytes":7244,"changes":{"0":2,"3":2}}]],"key_files":[{"checksum":703632514}],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3eb2-7523-a31a-d82fd62c3707', '{"source":{"path":"a.parquet"},"on":["id"],"redact":["term"]}', '{"mode":"join","outcome":"baseline","summary":"Baseline of 3 rows","row_count_a":null,"row_count_b":3,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"interval"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"examined_count":0,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":null,"b":{"format":"parquet","file_count":1,"files":[{"path":"a.parquet","bytes":1131,"etag":null,"modified":"2027-01-01T10:53:37.504Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}],[{"name":"id","type":"integer"},{"name":"amount","type":"decimal"},{"name":"due","type":"date"},{"name":"term","type":"text"},{"name":"list","type":"list"},{"name":"struct","type":"struct"},{"name":"bytes","type":"binary"}]],"arrow_types":[["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"],["Int64","Decimal128(30, 3)","Date32","Utf8","List(Int64, field: ''element'')","Struct(\"x\": Utf8)","BinaryView"]],"keys":[],"compared":[],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":["term","term"],"excused":null,"key_readings":[]},"segments":[[],[],[]],"key_files":[],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3f19-7333-ba46-d964530a3e03', '{"source":{"read":{"formats":{"seen":"%j/%Y %Hh%M"},"time_zone":"Europe/Berlin"},"columns":["seen"]}}', '{"mode":"set","outcome":"baseline","summary":"Baseline of 1 row","row_count_a":null,"row_count_b":1,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"seen","type":"untyped"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":null,"columns":[],"examined_count":0,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"pass","violations":[]},"inputs":{"a":null,"b":{"format":"inline","file_count":0,"files":[],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":null,"delimiter":null,"quote":null,"escape":null,"skip_rows":null,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"seen","type":"untyped"}],[{"name":"seen","type":"untyped"}]],"arrow_types":[["Utf8View"],["Utf8View"]],"keys":[],"compared":[],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":[],"excused":null,"key_readings":[]},"segments":[[],[],[]],"key_files":[],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5', '{"a":{"upload":["01a2d0e2-3f35-706b-a6eb-8eb16ecce2a8"]},"b":{"upload":["01a2d0e2-3f3f-749a-8329-8dccae0ca71c"]}}', '[]', NULL, NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3f51-73b7-9c7e-76522b754c48', '{"a":{"upload":"01a2d0e2-3f35-706b-a6eb-8eb16ecce2a8"},"b":{"upload":"01a2d0e2-3f3f-749a-8329-8dccae0ca71c"},"on":"auto","match_columns":"loose","labels":{"suite":"01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5","table":"t"}}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~0 changed, 0 unchanged","row_count_a":1,"row_count_b":1,"only_in_a_count":1,"only_in_b_count":1,"changed_count":0,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null,"schema":{"identical":true,"common":[{"name":"id","type":"untyped"}],"only_in_a":[],"only_in_b":[],"type_mismatches":[]},"keys":{"columns":["id"],"duplicates_a":0,"duplicates_b":0,"nulls_a":0,"nulls_b":0},"columns":[],"examined_count":0,"clusters":[],"segments":null,"segment_count":null,"suggested_on":null,"warnings":[],"gate":{"verdict":"fail","violations":[{"rule":"only_in_a","level":"fail","limit":0,"actual":1,"detail":"Removed rows: 1, where none are allowed."},{"rule":"only_in_b","level":"fail","limit":0,"actual":1,"detail":"Added rows: 1, where none are allowed."}]},"inputs":{"a":{"format":"csv","file_count":1,"files":[{"path":"t.csv","bytes":5,"etag":"a36b24-663fff3c6f981-5","modified":"2027-01-01T10:53:37.977729003Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":"utf-8","delimiter":",","quote":"\"","escape":null,"skip_rows":0,"dialects":[]},"b":{"format":"csv","file_count":1,"files":[{"path":"t.csv","bytes":5,"etag":"a36b27-663fff3c718c1-5","modified":"2027-01-01T10:53:37.985729003Z"}],"connection":null,"rows_fetched":null,"track":null,"run":null,"table":null,"compression":null,"encoding":"utf-8","delimiter":",","quote":"\"","escape":null,"skip_rows":0,"dialects":[]}},"strategy":"local"}', '{"version":2,"layout":{"columns":[[{"name":"id","type":"untyped"}],[{"name":"id","type":"untyped"}]],"arrow_types":[["Utf8View"],["Utf8View"]],"keys":["id"],"compared":[],"unordered":[false,false],"own_names":[{},{}],"declared_digits":[{},{}],"redacted":[],"excused":null,"key_readings":[{"read_as":"text","ignore_case":false,"ignore_spaces":false,"day_first":null,"decimal":null}]},"segments":[[{"rows":1,"checksum":1765318086,"bytes":296}],[{"rows":1,"checksum":3043679658,"bytes":296}],[]],"key_files":[{"checksum":3555943457}],"with_nan":[[],[]]}', NULL, 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3fe0-7599-9f1f-f8a524b2e29f', '{"a":{"columns":["v"]},"b":{"columns":["v"]}}', NULL, NULL, '{"a":{"columns":["v"],"rows":[["a"], [1.5], [null]]},"b":{"columns":["v"],"rows":[["b"], [1.5], [null]]}}', 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3ff6-7077-bd0e-28c86577b5db', '{"a":{"upload":"01a2d0e2-3feb-71cb-8751-52b2270a34a2"},"b":{"upload":"01a2d0e2-3feb-71cb-8751-52b2270a34a2"}}', NULL, NULL, '{"a":{"upload":"01a2d0e2-3feb-71cb-8751-52b2270a34a2"},"b":{"upload":"01a2d0e2-3feb-71cb-8751-52b2270a34a2"}}', 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-3ffc-70d3-be90-feeb4ab95b37', '{"a":{"track":"t","run":1},"b":{"track":"t","run":2},"on":["id"]}', NULL, NULL, '{"a":{"track":"t","run":1},"b":{"track":"t","run":2},"on":["id"]}', 0, NULL, NULL);
INSERT INTO public.job_documents VALUES ('01a2d0e2-4002-73cc-9093-45389925af6a', '{"a":{"track":"local","run":1},"b":{"columns":["seen"]}}', NULL, NULL, '{"a":{"track":"local","run":1},"b":{"columns":["seen"],"rows":[["2026-04-25T13:05:00Z"]]}}', 0, NULL, NULL);
INSERT INTO public.job_labels VALUES ('dag:orders', '01a2d0e2-3ddf-772d-8940-35976baf701d');
INSERT INTO public.job_labels VALUES ('suite:01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5', '01a2d0e2-3f51-73b7-9c7e-76522b754c48');
INSERT INTO public.job_labels VALUES ('table:t', '01a2d0e2-3f51-73b7-9c7e-76522b754c48');
INSERT INTO public.job_uploads VALUES ('01a2d0e2-3f35-706b-a6eb-8eb16ecce2a8', '01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5');
INSERT INTO public.job_uploads VALUES ('01a2d0e2-3f3f-749a-8329-8dccae0ca71c', '01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5');
INSERT INTO public.job_uploads VALUES ('01a2d0e2-3feb-71cb-8751-52b2270a34a2', '01a2d0e2-3ff6-7077-bd0e-28c86577b5db');
INSERT INTO public.jobs VALUES ('01a2d0e2-3ddf-772d-8940-35976baf701d', 'succeeded', 'fail', 1, 0, 0, 1798800817631, 1798800817636, 1798800817669, 4952400817669, NULL, NULL, '{"dag":"orders"}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, NULL, NULL, NULL, '', '<local>', 0, 0, 1798800842636, NULL, '[]', 'diff', NULL, 0, NULL, 'a.parquet against b.parquet');
INSERT INTO public.jobs VALUES ('01a2d0e2-3e39-7643-a842-78bffe06891f', 'succeeded', 'pass', 1, 0, 0, 1798800817721, 1798800817724, 1798800817739, 4952400817739, NULL, NULL, '{}', '{"mode":"schema","outcome":"same_schema","summary":"Same schema","row_count_a":null,"row_count_b":null,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, NULL, NULL, NULL, '', '<local>', 0, 0, 1798800842724, NULL, '[]', 'diff', NULL, 0, NULL, 'a.parquet against b.parquet');
INSERT INTO public.jobs VALUES ('01a2d0e2-3e5f-76c4-be1f-425ee6b88f0d', 'succeeded', 'fail', 1, 0, 0, 1798800817759, 1798800817762, 1798800817778, 4952400817778, NULL, NULL, '{}', '{"mode":"ordered","outcome":"different","summary":"+0 added, -0 removed, ~1 changed, 2 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":0,"only_in_b_count":0,"changed_count":1,"unchanged_count":2,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, NULL, NULL, NULL, '', '', 0, 0, 1798800842762, NULL, '[]', 'diff', NULL, 0, NULL, 'inline rows against inline rows');
INSERT INTO public.jobs VALUES ('01a2d0e2-3e90-73c3-af12-06e748c14eb4', 'failed', NULL, 1, 0, 0, 1798800817808, 1798800817812, 1798800817826, 4952400817826, NULL, NULL, '{}', NULL, '{"type":"urn:diffgate:problem:column_not_found","title":"Column not found","status":422,"code":"column_not_found","retryable":false,"detail":"`on` names the column \"absent\", but the columns are \"id\", \"amount\", \"due\", \"term\", \"list\", \"struct\", \"bytes\"","errors":[]}', NULL, NULL, NULL, '', '<local>', 0, 0, 1798800842812, NULL, '[]', 'diff', NULL, 0, NULL, 'a.parquet against b.parquet');
INSERT INTO public.jobs VALUES ('01a2d0e2-3eb2-7523-a31a-d82fd62c3707', 'succeeded', 'pass', 1, 0, 0, 1798800817842, 1798800817846, 1798800817862, 4952400817862, NULL, NULL, '{}', '{"mode":"join","outcome":"baseline","summary":"Baseline of 3 rows","row_count_a":null,"row_count_b":3,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, 't', 1, 1, '', '<local>', 0, 0, 1798800842846, NULL, '[]', 'diff', NULL, 0, NULL, 'a.parquet');
INSERT INTO public.jobs VALUES ('01a2d0e2-3eda-75e0-b9c4-a6216906070c', 'succeeded', 'fail', 1, 0, 0, 1798800817882, 1798800817885, 1798800817923, 4952400817923, NULL, NULL, '{}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~2 changed, 0 unchanged","row_count_a":3,"row_count_b":3,"only_in_a_count":1,"only_in_b_count":1,"changed_count":2,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, 't', 2, 2, '', '<local>', 0, 0, 1798800842885, NULL, '[]', 'diff', NULL, 0, NULL, 'b.parquet');
INSERT INTO public.jobs VALUES ('01a2d0e2-3f19-7333-ba46-d964530a3e03', 'succeeded', 'pass', 1, 0, 0, 1798800817945, 1798800817949, 1798800817963, 4952400817963, NULL, NULL, '{}', '{"mode":"set","outcome":"baseline","summary":"Baseline of 1 row","row_count_a":null,"row_count_b":1,"only_in_a_count":null,"only_in_b_count":null,"changed_count":null,"unchanged_count":null,"within_tolerance_count":null,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, 'local', 1, 1, '', '', 0, 0, 1798800842949, NULL, '[]', 'diff', NULL, 0, NULL, 'inline rows');
INSERT INTO public.jobs VALUES ('01a2d0e2-3ff6-7077-bd0e-28c86577b5db', 'queued', NULL, 0, 0, 0, 1798800818166, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '<%0A>', 1, 0, 0, NULL, '[]', 'diff', NULL, 0, NULL, 'an upload against an upload');
INSERT INTO public.jobs VALUES ('01a2d0e2-3ffc-70d3-be90-feeb4ab95b37', 'queued', NULL, 0, 0, 0, 1798800818172, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '<local>', 2, 0, 0, NULL, '[]', 'diff', NULL, 0, NULL, 'a run of t against a run of t');
INSERT INTO public.jobs VALUES ('01a2d0e2-4002-73cc-9093-45389925af6a', 'queued', NULL, 0, 0, 0, 1798800818178, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '', 3, 0, 0, NULL, '[]', 'diff', NULL, 0, NULL, 'a run of local against inline rows');
INSERT INTO public.jobs VALUES ('01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5', 'succeeded', 'fail', 2, 0, 0, 1798800817992, 1798800817996, 1798800818026, 4952400818026, NULL, NULL, '{}', '{"counts":{"pass":0,"warn":0,"fail":1,"error":0,"only_in_a":0,"only_in_b":0,"skipped":0,"pending":0},"worst":"fail","within_limits":0,"with_a_caveat":0,"excluded":0,"is_of_dbt":false,"may_be_empty":false}', NULL, NULL, NULL, NULL, '', '<%0A>', 0, 0, 9223372036854775807, NULL, '[]', 'suite', NULL, 0, NULL, 'an upload against an upload');
INSERT INTO public.jobs VALUES ('01a2d0e2-3f51-73b7-9c7e-76522b754c48', 'succeeded', 'fail', 1, 0, 0, 1798800818001, 1798800818007, 1798800818026, 4952400818026, NULL, NULL, '{"suite":"01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5","table":"t"}', '{"mode":"join","outcome":"different","summary":"+1 added, -1 removed, ~0 changed, 0 unchanged","row_count_a":1,"row_count_b":1,"only_in_a_count":1,"only_in_b_count":1,"changed_count":0,"unchanged_count":0,"within_tolerance_count":0,"shared_keys":null,"accepted_count":null,"in_flight_count":null}', NULL, NULL, NULL, NULL, '', '<%0A>', 0, 0, 1798800843007, NULL, '[]', 'diff', '01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5', 0, 0, 'an upload against an upload');
INSERT INTO public.jobs VALUES ('01a2d0e2-3fe0-7599-9f1f-f8a524b2e29f', 'queued', NULL, 0, 0, 0, 1798800818144, NULL, NULL, NULL, NULL, NULL, '{}', NULL, NULL, NULL, NULL, NULL, '', '', 0, 0, 0, NULL, '[]', 'diff', NULL, 0, NULL, 'inline rows against inline rows');
INSERT INTO public.loose_folders VALUES ('01a2d0e2-3e90-73c3-af12-06e748c14eb4', 1, 'rows', 1798800817834, 1);
INSERT INTO public.runs VALUES ('t', 1, '01a2d0e2-3eb2-7523-a31a-d82fd62c3707', 1, 3, 'pass', 0, 1798800817862, '{"version":2,"rows":3,"files":1,"checksums":[1612612618],"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":["term"],"hidden":[],"first_rows":{"headers":[],"upper_headers":[]},"bare_nulls":[],"quoted_nulls":[],"formats":{},"time_zone":null}');
INSERT INTO public.runs VALUES ('t', 2, '01a2d0e2-3eda-75e0-b9c4-a6216906070c', 1, 3, 'fail', 0, 1798800817923, '{"version":2,"rows":3,"files":1,"checksums":[1884194061],"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":["term"],"hidden":[],"first_rows":{"headers":[],"upper_headers":[]},"bare_nulls":[],"quoted_nulls":[],"formats":{},"time_zone":null}');
INSERT INTO public.runs VALUES ('local', 1, '01a2d0e2-3f19-7333-ba46-d964530a3e03', 1, 1, 'pass', 0, 1798800817963, '{"version":3,"rows":1,"files":1,"checksums":[2160337570],"is_of_a_grid":false,"empty_is_null":false,"has_an_order":true,"dialect":{"day_first":null,"decimal":null},"column_dialects":[],"customary_mark":null,"redacted":[],"hidden":[],"first_rows":{"headers":[],"upper_headers":[]},"bare_nulls":[],"quoted_nulls":[],"formats":{"seen":"%j/%Y %Hh%M"},"time_zone":"Europe/Berlin"}');
INSERT INTO public.suite_tables VALUES ('01a2d0e2-3f48-74e5-b78c-27f0d6b31fd5', 0, '20fffffffffffffffd', '{"table":{"name":"t","name_b":"t","state":"fail","on":["id"],"summary":"+1 added, -1 removed, ~0 changed, 0 unchanged","dropped":[],"job_id":"01a2d0e2-3f51-73b7-9c7e-76522b754c48","change":null,"inherited_from":null,"ctes":null},"verdict":"fail","matches":false,"differing_rows":2,"edits":null,"parents":[],"may_be_stale":false}', '[{"label":"Key","words":"id (found automatically)"},{"label":"Taken as equal","words":"NULL and empty text"}]', NULL);
INSERT INTO public.tracks VALUES ('t', 8, 2, 2, '', '<local>');
INSERT INTO public.tracks VALUES ('local', 8, 1, 1, '', '');
INSERT INTO public.uploads VALUES ('01a2d0e2-3f35-706b-a6eb-8eb16ecce2a8', '', 4096, 1, 1798887217980);
INSERT INTO public.uploads VALUES ('01a2d0e2-3f3f-749a-8329-8dccae0ca71c', '', 4096, 1, 1798887217989);
INSERT INTO public.uploads VALUES ('01a2d0e2-3feb-71cb-8751-52b2270a34a2', '', 4096, 1, 1798887218162);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.job_documents
    ADD CONSTRAINT job_documents_pkey PRIMARY KEY (job_id);
ALTER TABLE ONLY public.job_labels
    ADD CONSTRAINT job_labels_pkey PRIMARY KEY (label, job_id);
ALTER TABLE ONLY public.job_uploads
    ADD CONSTRAINT job_uploads_pkey PRIMARY KEY (upload_id, job_id);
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
ALTER TABLE ONLY public.suite_tables
    ADD CONSTRAINT suite_tables_pkey PRIMARY KEY (suite_id, place);
ALTER TABLE ONLY public.tracks
    ADD CONSTRAINT tracks_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.uploads
    ADD CONSTRAINT uploads_pkey PRIMARY KEY (id);
CREATE INDEX job_labels_by_job ON public.job_labels USING btree (job_id);
CREATE INDEX job_uploads_by_job ON public.job_uploads USING btree (job_id);
CREATE INDEX jobs_by_expiry ON public.jobs USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX jobs_by_owner ON public.jobs USING btree (owner, turn) WHERE (status = 'queued'::text);
CREATE INDEX jobs_by_status ON public.jobs USING btree (status, id);
CREATE INDEX jobs_by_suite ON public.jobs USING btree (parent_id, status) WHERE (place IS NOT NULL);
CREATE INDEX jobs_by_track ON public.jobs USING btree (track, id) WHERE (track IS NOT NULL);
CREATE INDEX jobs_by_turn ON public.jobs USING btree (turn, id) WHERE (status = 'queued'::text);
CREATE INDEX jobs_by_verdict ON public.jobs USING btree (verdict, id) WHERE (verdict IS NOT NULL);
CREATE INDEX jobs_in_line ON public.jobs USING btree (track, ticket) WHERE (status = ANY (ARRAY['queued'::text, 'running'::text]));
CREATE INDEX outbox_by_time ON public.outbox USING btree (due_at);
CREATE INDEX own_jobs_by_owner ON public.jobs USING btree (owner, turn) WHERE ((status = 'queued'::text) AND (place IS NULL));
CREATE INDEX suite_tables_by_standing ON public.suite_tables USING btree (suite_id, standing, place);
CREATE INDEX suite_tables_waiting ON public.suite_tables USING btree (suite_id, place) WHERE (future_job IS NOT NULL);
CREATE INDEX suites_by_id ON public.jobs USING btree (id) WHERE (kind = 'suite'::text);
CREATE INDEX table_jobs_by_owner ON public.jobs USING btree (owner, turn) WHERE ((status = 'queued'::text) AND (place IS NOT NULL));
CREATE INDEX uploads_by_expiry ON public.uploads USING btree (expires_at);
CREATE INDEX uploads_by_owner ON public.uploads USING btree (owner, bytes);
ALTER TABLE ONLY public.job_documents
    ADD CONSTRAINT job_documents_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.job_labels
    ADD CONSTRAINT job_labels_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.job_uploads
    ADD CONSTRAINT job_uploads_job_id_fkey FOREIGN KEY (job_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.job_uploads
    ADD CONSTRAINT job_uploads_upload_id_fkey FOREIGN KEY (upload_id) REFERENCES public.uploads(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_track_fkey FOREIGN KEY (track) REFERENCES public.tracks(name) ON DELETE CASCADE;
ALTER TABLE ONLY public.suite_tables
    ADD CONSTRAINT suite_tables_suite_id_fkey FOREIGN KEY (suite_id) REFERENCES public.jobs(id) ON DELETE CASCADE;
