# Sets up the tools that tests need, under target/. Sourced from the root of the repository.

export DO_NOT_TRACK=1 AWS_EC2_METADATA_DISABLED=true
# Without cached bytecode, each Python process would compile its imports afresh.
unset PYTHONDONTWRITEBYTECODE
target=${CARGO_TARGET_DIR:-$PWD/target}
tools=$target/tools
mkdir -p "$tools"

servers=() scratch=$(mktemp -d)
stop_servers() {
    ((${#servers[@]} == 0)) || { kill -KILL "${servers[@]}"; wait "${servers[@]}"; } 2>/dev/null || true
    rm -rf "$scratch"
}
trap stop_servers EXIT

free_port() {
    PYTHONPATH=tests/python python3 -c 'import service; print(service.free_port())'
}

# uv installs in a fraction of pip's time.
uv() {
    local own=$tools/uv/bin
    [[ -x $own/uv ]] || {
        python3 -m venv "$tools/uv" && "$own/pip" install --quiet --disable-pip-version-check uv==0.13.15
    } || return
    UV_PYTHON_DOWNLOADS=never "$own/uv" --quiet "$@"
}

# Sets $python to a virtual environment that holds the requirements in file $1, and is named $2.
install_python() {
    local venv=$tools/${2:-venv}
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || return
    python=$venv/bin/python
    [[ -x $python ]] || uv venv --python "$(command -v python3)" "$venv" || return
    uv pip install --python "$python" --requirement "$1"
}

# Installs conda-forge's package $2 as $tools/$1, unless it is there.
install_conda() {
    local conda
    [[ ! -e $tools/$1/installed ]] || return 0
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return
    rm -rf "${tools:?}/${1:?}"
    "$conda" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "$2" >&2 &&
        touch "$tools/$1/installed"
}

# Puts the program $1 on the path, from conda-forge's package $2 unless it is there.
install_program() {
    command -v "$1" >/dev/null || { install_conda "$1" "$2" && PATH=$PATH:$tools/$1/bin; }
}

# Installs the Debian packages after $1, unless the program $1 is there.
install_debian() {
    command -v "$1" >/dev/null || {
        ((EUID == 0)) && apt-get update -qq &&
            DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${@:2}" >/dev/null
    }
}

# The release that deploy/compose.yaml names.
install_seaweedfs() {
    install_conda seaweedfs seaweedfs=4.18 && export TEST_WEED=$tools/seaweedfs/bin/weed
}

install_nginx() {
    local PATH=$PATH:/usr/sbin
    install_debian nginx nginx && TEST_NGINX=$(command -v nginx) && export TEST_NGINX
}

# A Python with no more than what the client depends on.
install_client_needs() {
    local python
    install_python clients/python/pyproject.toml client-needs && export TEST_CLIENT_PYTHON=$python
}

install_image_builder() {
    local PATH=$PATH:/usr/sbin
    ((EUID == 0)) && command -v micromamba >/dev/null && install_debian buildah buildah &&
        install_debian crun crun && install_debian debootstrap debootstrap && install_debian jq jq
}

# Runs a server until the script exits, with its output in $tools/$1.log.
serve() {
    "${@:2}" >"$tools/$1.log" 2>&1 &
    servers+=($!)
}

# Starts MinIO until the script exits, and exports $TEST_S3_*. Its bucket `lake` takes keys. Its
# bucket `open` takes none, and so can stand in for Google Cloud Storage.
start_minio() {
    local minio port
    if ! minio=$(command -v minio); then
        install_conda minio minio-server || return
        minio=$tools/minio/bin/minio
    fi
    port=$(free_port) || return
    export TEST_S3_ENDPOINT=http://127.0.0.1:$port TEST_S3_SECRET=secret-$RANDOM-$RANDOM

    MINIO_ROOT_USER=diffgate MINIO_ROOT_PASSWORD=$TEST_S3_SECRET \
        MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off \
        serve minio "$minio" server --address "127.0.0.1:$port" --certs-dir "$scratch/certs" "$scratch/data"
    s3_put lake --retry 30 --retry-delay 1 --retry-all-errors 2>/dev/null && s3_put open &&
        s3_put 'open?policy=' --data '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
            "Principal": "*", "Action": "s3:*", "Resource": ["arn:aws:s3:::open", "arn:aws:s3:::open/*"]}]}'
}

# Starts Azurite with a container `lake` until the script exits, and exports $TEST_AZURE_*.
start_azurite() {
    local azurite=$tools/azurite/node_modules/.bin/azurite-blob port
    [[ -x $azurite ]] || npm install --prefix "$tools/azurite" --silent --no-audit --no-fund \
        --no-update-notifier --ignore-scripts azurite@3.35.0 || return
    port=$(free_port) || return
    TEST_AZURE_KEY=$(head -c 33 /dev/urandom | base64)
    export TEST_AZURE_ENDPOINT=http://127.0.0.1:$port TEST_AZURE_KEY

    AZURITE_ACCOUNTS=diffgate:$TEST_AZURE_KEY serve azurite "$azurite" --blobHost 127.0.0.1 --blobPort "$port" \
        --disableTelemetry --skipApiVersionCheck --inMemoryPersistence --silent
    python3 tests/python/make_container.py
}

# Makes the bucket or the object $1. Further arguments go to curl.
s3_put() {
    curl --silent --show-error --fail --noproxy '*' --output /dev/null --request PUT \
        --aws-sigv4 aws:amz:us-east-1:s3 --user "diffgate:$TEST_S3_SECRET" \
        --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "$TEST_S3_ENDPOINT/$1"
}
export -f s3_put
