# Sets up the tools that tests need, under target/. Sourced from the root of the repository.

export DO_NOT_TRACK=1 AWS_EC2_METADATA_DISABLED=true
target=${CARGO_TARGET_DIR:-$PWD/target}
tools=$target/tools
mkdir -p "$tools"

# Sets $python to a virtual environment that holds the requirements in file $1.
install_python() {
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || return
    python=$tools/venv/bin/python
    [[ -x $tools/venv/bin/pip ]] || python3 -m venv "$tools/venv" || return
    "$python" -m pip install --quiet --disable-pip-version-check --requirement "$1"
}

# Starts MinIO with an empty bucket `lake`, until the script exits. Exports $TEST_S3_*.
start_minio() {
    local minio conda port
    if ! minio=$(PATH=$tools/minio/bin:$PATH command -v minio); then
        conda=$(command -v micromamba || command -v mamba || command -v conda) || return
        "$conda" create --yes --quiet --prefix "$tools/minio" --override-channels \
            --channel conda-forge minio-server >&2 || return
        minio=$tools/minio/bin/minio
    fi
    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])') || return
    export TEST_S3_ENDPOINT=http://127.0.0.1:$port TEST_S3_SECRET=secret-$RANDOM-$RANDOM

    minio_home=$(mktemp -d)
    MINIO_ROOT_USER=diffgate MINIO_ROOT_PASSWORD=$TEST_S3_SECRET \
        MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
        "$minio" server --address "127.0.0.1:$port" --certs-dir "$minio_home/certs" "$minio_home/data" \
        >"$tools/minio.log" 2>&1 &
    minio_pid=$!
    trap 'kill -KILL $minio_pid; wait $minio_pid 2>/dev/null || true; rm -rf "$minio_home"' EXIT
    s3_put lake --retry 30 --retry-delay 1 --retry-all-errors 2>/dev/null
}

# Makes the bucket or the object $1. Further arguments go to curl.
s3_put() {
    curl --silent --show-error --fail --noproxy '*' --output /dev/null --request PUT \
        --aws-sigv4 aws:amz:us-east-1:s3 --user "diffgate:$TEST_S3_SECRET" \
        --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "$TEST_S3_ENDPOINT/$1"
}
