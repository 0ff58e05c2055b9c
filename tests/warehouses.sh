# Starts each warehouse on loopback until the script exits. Sourced after tests/tools.sh.
#
# Each function exports its $TEST_* only once its server has started. The tests wait for an answer.

export TEST_PASSWORD=secret-$RANDOM-$RANDOM SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true

# Makes a certificate for localhost, signed by $TEST_CA, in a new folder $1.
make_certificate() {
    local new=(req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2)
    export TEST_CA=$scratch/ca.pem
    mkdir "$1"
    [[ -e $TEST_CA ]] || openssl "${new[@]}" -subj /CN=tests -keyout "$scratch/ca.key" -out "$TEST_CA" || return
    openssl "${new[@]}" -subj /CN=localhost -CA "$TEST_CA" -CAkey "$scratch/ca.key" \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE \
        -keyout "$1/key.pem" -out "$1/cert.pem"
} 2>/dev/null

install_postgres() {
    local bin
    bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
    if [[ ! -x $bin/initdb ]]; then
        install_conda postgres postgresql || return
        bin=$tools/postgres/bin
    fi
    export TEST_PSQL=$bin/psql
}

# Its arguments go to the server.
start_postgres() {
    install_postgres || return
    local bin=${TEST_PSQL%/*} dir=$scratch/postgres port as=()
    port=$(free_port) && make_certificate "$dir" || return
    echo "$TEST_PASSWORD" >"$dir/password"
    if ((EUID == 0)); then
        as=(setpriv --reuid nobody --regid nogroup --clear-groups)
        chmod o+x "$scratch" && chown -R nobody "$dir"
    fi
    (cd "$dir" && "${as[@]}" "$bin/initdb" --no-sync --auth scram-sha-256 --username diffgate \
        --pwfile password --encoding UTF8 --no-locale data >/dev/null) || return
    serve postgres "${as[@]}" "$bin/postgres" -D "$dir/data" -h 127.0.0.1 -p "$port" -k '' -F \
        -l -c ssl_cert_file="$dir/cert.pem" -c ssl_key_file="$dir/key.pem" "$@"
    timeout 60 sh -c 'until "$0" --quiet -h 127.0.0.1 -p "$1"; do sleep 0.2; done' "$bin/pg_isready" "$port" &&
        export TEST_POSTGRES_PORT=$port
}

# In front of PostgreSQL. It pools the database `tests` by transaction, and any other by session.
start_pgbouncer() {
    local dir=$scratch/pgbouncer port as=() PATH=$PATH:/usr/sbin
    [[ -n ${TEST_POSTGRES_PORT:-} ]] && install_debian pgbouncer pgbouncer || return
    port=$(free_port) && mkdir "$dir" || return
    echo "\"diffgate\" \"$TEST_PASSWORD\"" >"$dir/users"
    cat >"$dir/pgbouncer.ini" <<END
[databases]
tests = host=127.0.0.1 port=$TEST_POSTGRES_PORT pool_mode=transaction
* = host=127.0.0.1 port=$TEST_POSTGRES_PORT
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_type = scram-sha-256
auth_file = $dir/users
END
    if ((EUID == 0)); then as=(--user nobody) && chown -R nobody "$dir"; fi
    serve pgbouncer pgbouncer "${as[@]}" "$dir/pgbouncer.ini"
    timeout 60 sh -c 'until "$0" --quiet -h 127.0.0.1 -p "$1"; do sleep 0.2; done' \
        "${TEST_PSQL%/*}/pg_isready" "$port" && export TEST_PGBOUNCER_PORT=$port
}

start_mariadb() {
    local dir=$scratch/mariadb port PATH=$PATH:/usr/sbin
    install_debian mariadbd mariadb-server-core mariadb-client-core || return
    port=$(free_port) && make_certificate "$dir" || return
    local own=(--no-defaults --datadir="$dir/data" --user="$(id -un)")
    mariadb-install-db "${own[@]}" --auth-root-authentication-method=normal --skip-test-db >/dev/null || return
    serve mariadb mariadbd "${own[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$dir/socket" \
        --ssl-cert="$dir/cert.pem" --ssl-key="$dir/key.pem" --innodb-flush-log-at-trx-commit=0
    export TEST_MYSQL_PORT=$port
}

# Installs version $2 as $tools/$1, and exports its port as $3.
start_mysql() {
    local dir=$scratch/$1 port
    install_conda "$1" "mysql-server=$2" && port=$(free_port) && make_certificate "$dir" || return
    local mysqld=("$tools/$1/bin/mysqld" --no-defaults --datadir="$dir/data" --user="$(id -un)"
        --skip-log-bin --innodb-flush-log-at-trx-commit=0)
    "${mysqld[@]}" --initialize-insecure &>"$tools/$1.log" || return
    serve "$1" "${mysqld[@]}" --bind-address=127.0.0.1 --port="$port" --socket="$dir/socket" --mysqlx=OFF \
        --ssl-cert="$dir/cert.pem" --ssl-key="$dir/key.pem"
    export "$3=$port"
}
start_mysql9() { start_mysql mysql 9.6 TEST_MYSQL9_PORT; }
start_mysql8() { start_mysql mysql8 8.0 TEST_MYSQL8_PORT; }

install_duckdb() {
    install_conda duckdb libduckdb=1.5.1 && export TEST_DUCKDB_DRIVER=$tools/duckdb/lib/libduckdb.so
}

install_dbt() {
    local python
    install_python tests/dbt/requirements.txt dbt && export TEST_DBT=${python%/*}/dbt
}

# A coordinator that runs no tasks, and a worker. The catalog `lake` is Iceberg on MinIO.
# `hive` and `delta` are there too, and `postgres` is the tests' own server.
start_trino() {
    local dir=$scratch/trino home=$tools/trino/opt/trino-server port node own on_minio
    [[ -n ${TEST_S3_ENDPOINT:-} && -n ${TEST_POSTGRES_PORT:-} ]] || return
    install_conda trino trino-server=434 && port=$(free_port) || return
    mkdir -p "$dir"/{catalog,plugin}
    ln -s "$home"/plugin/{delta-lake,hive,iceberg,memory,postgresql,tpch} "$dir/plugin"
    on_minio="hive.s3.endpoint=$TEST_S3_ENDPOINT hive.s3.region=us-east-1 hive.s3.path-style-access=true
        hive.s3.aws-access-key=diffgate hive.s3.aws-secret-key=$TEST_S3_SECRET"
    catalog() { printf '%s\n' "connector.name=$2" "${@:3}" >"$dir/catalog/$1.properties"; }
    catalog memory memory
    catalog tpch tpch
    catalog lake iceberg iceberg.catalog.type=TESTING_FILE_METASTORE \
        hive.metastore.catalog.dir=s3://lake/trino $on_minio
    catalog hive hive hive.metastore=file hive.metastore.catalog.dir=s3://lake/hive $on_minio
    catalog delta delta_lake hive.metastore=file hive.metastore.catalog.dir=s3://lake/delta $on_minio \
        delta.unique-table-location=false
    catalog postgres postgresql "connection-url=jdbc:postgresql://127.0.0.1:$TEST_POSTGRES_PORT/postgres" \
        connection-user=diffgate "connection-password=$TEST_PASSWORD"
    for node in coordinator worker; do
        own="coordinator=false"$'\n'"http-server.http.port=$(free_port)"
        [[ $node == worker ]] || own="node-scheduler.include-coordinator=false"$'\n'"http-server.http.port=$port"
        cat >"$dir/$node.properties" <<END
$own
node.id=$node
node.environment=tests
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
discovery.uri=http://127.0.0.1:$port
catalog.config-dir=$dir/catalog
plugin.dir=$dir/plugin
http-server.log.enabled=false
END
        # The quick compiler alone starts in half the time.
        serve "trino-$node" env --chdir "$dir" "$tools/trino/lib/jvm/bin/java" -Xmx1500M -XX:TieredStopAtLevel=1 \
            -XX:+UseG1GC -XX:ReservedCodeCacheSize=256M -Djdk.attach.allowAttachSelf=true \
            -Dconfig="$dir/$node.properties" -cp "$home/lib/*" io.trino.server.TrinoServer
    done
    export TEST_TRINO_PORT=$port
}

# fakesnow, bqemulator and minilake, which stand in for Snowflake, BigQuery and Databricks.
start_emulators() {
    local python dir=$scratch/emulators packages extensions snowflake bigquery databricks
    install_python tests/emulators/requirements.txt emulators || return
    packages=$("$python" -c 'import site; print(site.getsitepackages()[0])')
    extensions=$dir/.duckdb/extensions/v1.5.5/$("$python" -c \
        'import duckdb; print(duckdb.sql("pragma platform").fetchone()[0])')
    mkdir -p "$extensions" && cp "$packages"/duckdb_extension_*/extensions/v1.5.5/* "$extensions" || return
    local run=(env --chdir "$dir" HOME="$dir" PYTHONPATH="$PWD/tests/emulators" PYTHONDONTWRITEBYTECODE=1)
    snowflake=$(free_port) bigquery=$(free_port) databricks=$(free_port)

    serve fakesnow "${run[@]}" "$python" -m run_fakesnow --server --host 127.0.0.1 --port "$snowflake"
    serve bqemulator "${run[@]}" "${python%/*}/bqemulator" start --project tests \
        --rest-host 127.0.0.1 --rest-port "$bigquery" --grpc-host 127.0.0.1 --grpc-port 0
    serve minilake "${run[@]}" MINILAKE_SPARK_PREWARM=0 MINILAKE_JOB_EXECUTOR=subprocess MINILAKE_NOTEBOOK=0 \
        MINILAKE_DUCKDB_EXTENSION_DIR="$dir/.duckdb/extensions" \
        "${python%/*}/minilake" --host 127.0.0.1 --port "$databricks"
    export TEST_SNOWFLAKE_PORT=$snowflake TEST_BIGQUERY_PORT=$bigquery TEST_DATABRICKS_PORT=$databricks \
        TEST_SNOWFLAKE_DRIVER=$packages/adbc_driver_snowflake/libadbc_driver_snowflake.so
}

# Starts the relay tests/dialects/$1_relay.py, and exports its port as $2.
start_relay() {
    local python port dir=$scratch/$1
    install_python tests/dialects/requirements.txt dialects && port=$(free_port) && mkdir "$dir" || return
    serve "$1" env --chdir "$dir" PYTHONDONTWRITEBYTECODE=1 "$python" "$PWD/tests/dialects/$1_relay.py" "$port"
    export "$2=$port"
}

# The JVM ends when its relay does.
start_spark() {
    install_program java openjdk=17 &&
        SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_DIRS=$scratch/spark start_relay spark TEST_SPARK_PORT
}

start_zetasql() { start_relay zetasql TEST_ZETASQL_PORT; }

# Sail, as a Flight SQL server, and the ADBC driver that reaches it.
start_flight_sql() {
    local python port packages
    install_python tests/emulators/flight-requirements.txt lakes && port=$(free_port) || return
    packages=$("$python" -c 'import site; print(site.getsitepackages()[0])')
    mkdir "$scratch/flight"
    serve flight "${python%/*}/sail" flight server --ip 127.0.0.1 --port "$port" --directory "$scratch/flight"
    export TEST_FLIGHT_PORT=$port TEST_FLIGHT_DRIVER=$packages/adbc_driver_flightsql/libadbc_driver_flightsql.so
}

# SeaweedFS, as an Iceberg REST catalog with a store of its own. It takes MinIO's keys.
start_catalog() {
    local dir=$scratch/catalog weed=$tools/seaweedfs/bin/weed name flags=()
    local -A ports
    [[ -n ${TEST_S3_SECRET:-} ]] && install_conda seaweedfs seaweedfs=4.18 && mkdir "$dir" || return
    for name in {master,volume,filer,s3}.port{,.grpc} s3.port.iceberg; do
        ports[$name]=$(free_port) && flags+=("-$name=${ports[$name]}") || return
    done
    echo '{"identities": [{"name": "anonymous", "actions": ["Admin"]}, {"name": "diffgate", "actions": ["Admin"],
        "credentials": [{"accessKey": "diffgate", "secretKey": "'"$TEST_S3_SECRET"'"}]}]}' >"$dir/s3.json"
    serve seaweedfs env --chdir "$dir" "$weed" server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 \
        -master.telemetry=false -s3 -s3.config=s3.json "${flags[@]}"
    export TEST_CATALOG_S3_ENDPOINT=http://127.0.0.1:${ports[s3.port]}
    local url=http://127.0.0.1:${ports[s3.port.iceberg]}
    curl --silent --noproxy '*' --output /dev/null --retry 60 --retry-delay 1 --retry-all-errors "$url/v1/config" &&
        timeout 60 "$weed" shell -master="127.0.0.1:${ports[master.port]}.${ports[master.port.grpc]}" &>/dev/null \
            <<<'s3tables.bucket -create -name warehouse -account 000000000000' &&
        export TEST_CATALOG_URL=$url
}

install_lake_writers() {
    local python
    install_python tests/python/lakes/requirements.txt lakes && export TEST_LAKES_PYTHON=$python
}
