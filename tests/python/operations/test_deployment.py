"""The files are linted and rendered, and run as processes. `tests/image` builds the image."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from cluster import BINARY, PAIR, holding, submit
from service import Service, free_port
from waiting import until

TOP = Path(__file__).parents[3]
CHART, CONFIG = TOP / "deploy/helm/diffgate", TOP / "deploy/diffgate.toml"
VALUES = ["--set", "image.repository=diffgate,secrets.ADMIN_TOKEN=1", f"--set-file=config={CONFIG}"]
RELEASED_VALUES = Path(__file__).with_name("released_values.yaml")


def run(program, *arguments, status=0, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    if not (found := shutil.which(program, path=path)):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run(
        [found, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def render(tmp_path):
    """The objects that a file of values gives, by kind and name. All must be valid."""

    def render(values="", *flags, chart=CHART):
        given, made = tmp_path / "values.yaml", tmp_path / "all.yaml"
        given.write_text(values)
        made.write_text(run("helm", "template", "x", chart, *VALUES, "--values", given, *flags))
        run("kubernetes-validate", "--strict", made)
        objects = filter(None, yaml.safe_load_all(made.read_text()))
        return {(it["kind"], it["metadata"]["name"]): it for it in objects}

    return render


def deployments(objects):
    return [objects["Deployment", f"x-diffgate-{role}"]["spec"] for role in ["api", "worker"]]


def pods(objects):
    return [it["template"] for it in deployments(objects)]


def containers(objects):
    return [it["spec"]["containers"][0] for it in pods(objects)]


def test_the_dockerfile_is_sound():
    assert run("hadolint", TOP / "Dockerfile") == ""


def test_the_build_arguments_that_are_shown_have_the_tested_dbt():
    tested = set((TOP / "tests/dbt/requirements.txt").read_text().split())
    for file in ["Dockerfile", "docs/operations.md"]:
        [shown] = re.findall(r'DBT="([^"]+)"', (TOP / file).read_text())
        assert set(shown.split()) <= tested


def test_the_chart_renders_valid_objects(render):
    run("helm", "lint", "--strict", CHART, *VALUES)
    objects = render("worker: {spill: {persistentVolumeClaim: {claimName: spill}}}")
    assert {kind for kind, _ in objects} == {"ConfigMap", "Secret", "Service", "Deployment"}
    assert objects["ConfigMap", "x-diffgate"]["data"]["diffgate.toml"] == CONFIG.read_text()
    assert [set(pod["spec"]["volumes"][1]) - {"name"} for pod in pods(objects)] == [
        {"emptyDir"},
        {"persistentVolumeClaim"},
    ]
    for container in containers(objects):
        assert "Usage" in run(BINARY, *container["args"], "--help")


def test_the_values_of_the_released_chart_still_work(render, tmp_path):
    reusing = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(RELEASED_VALUES, reusing / "values.yaml")
    for objects in [
        render(RELEASED_VALUES.read_text(), "--set=serviceAccountName=ours"),
        render("", "--set=serviceAccountName=ours", chart=reusing),
    ]:
        assert {kind for kind, _ in objects} == {"ConfigMap", "Secret", "Service", "Deployment"}
        assert [it["spec"]["serviceAccountName"] for it in pods(objects)] == ["ours"] * 2
        assert [it["image"] for it in containers(objects)] == ["diffgate:0.1.0"] * 2
        # An upgrade cannot change a selector.
        own = {"app.kubernetes.io/name": "diffgate", "app.kubernetes.io/instance": "x"}
        assert [it["selector"]["matchLabels"] for it in deployments(objects)] == [
            own | {"app.kubernetes.io/component": role} for role in ["api", "worker"]
        ]


def test_pods_take_labels_but_keep_those_that_select_them(render):
    objects = render("""
        api: {podLabels: {azure.workload.identity/use: true, app.kubernetes.io/name: other}}
        worker: {podLabels: {team: data}, podAnnotations: {prometheus.io/port: 8080}}""")
    added = [{"azure.workload.identity/use": "true"}, {"team": "data"}]
    for it, more in zip(deployments(objects), added, strict=True):
        assert it["template"]["metadata"]["labels"] == it["selector"]["matchLabels"] | more
    assert pods(objects)[1]["metadata"]["annotations"]["prometheus.io/port"] == "8080"


def test_pods_take_plain_variables(render):
    objects = render("env: {AWS_REGION: 'a: {b}', DIFFGATE_MAX_QUEUED: 20000000, OFF_: false}")
    for container in containers(objects):
        assert {it["name"]: it["value"] for it in container["env"]} == {
            "DIFFGATE_DRAIN_SECONDS": "60",
            "AWS_REGION": "a: {b}",
            "DIFFGATE_MAX_QUEUED": "20000000",
            "OFF_": "false",
        }


@pytest.mark.parametrize("given, name", [("", "x-diffgate"), ("ours", "ours")])
def test_the_chart_makes_a_service_account(render, given, name):
    objects = render(f"""
        serviceAccountName: "{given}"
        serviceAccount: {{create: true, annotations: {{eks.amazonaws.com/role-arn: "a:b"}}}}""")
    made = objects["ServiceAccount", name]["metadata"]
    assert made["annotations"] == {"eks.amazonaws.com/role-arn": "a:b"}
    assert [it["spec"]["serviceAccountName"] for it in pods(objects)] == [name] * 2


def test_an_ingress_leads_to_the_api(render):
    objects = render("""ingress: {enabled: true, className: ours, host: "*.example.com",
        tlsSecret: certificate, annotations: {example.com/timeout: 120}}""")
    ingress = objects["Ingress", "x-diffgate"]
    assert ingress["metadata"]["annotations"] == {"example.com/timeout": "120"}
    assert ingress["spec"]["ingressClassName"] == "ours"
    assert ingress["spec"]["tls"] == [{"hosts": ["*.example.com"], "secretName": "certificate"}]
    [rule] = ingress["spec"]["rules"]
    [path] = rule["http"]["paths"]
    assert (rule["host"], path["path"]) == ("*.example.com", "/")
    backend = path["backend"]["service"]
    service = objects["Service", backend["name"]]["spec"]
    assert service["selector"] == deployments(objects)[0]["selector"]["matchLabels"]
    assert service["ports"][0]["name"] == backend["port"]["name"]


@pytest.mark.parametrize(
    "value, advice",
    [("ingress.enabled=true", "ingress.host"), ("env.DIFFGATE_DRAIN_SECONDS=1", "drainSeconds")],
)
def test_the_chart_refuses_what_cannot_work(value, advice):
    assert f"give `{advice}`" in run("helm", "template", CHART, *VALUES, "--set", value, status=1)


def test_a_service_names_each_worker_for_its_metrics(render):
    objects = render("worker: {metrics: {annotations: {prometheus.io/scrape: true}}}")
    service = objects["Service", "x-diffgate-worker"]
    assert service["metadata"]["annotations"] == {"prometheus.io/scrape": "true"}
    assert service["spec"]["clusterIP"] == "None"
    assert service["spec"]["selector"] == deployments(objects)[1]["selector"]["matchLabels"]
    assert service["spec"]["ports"][0]["targetPort"] == containers(objects)[1]["ports"][0]["name"]
    assert ("Service", "x-diffgate-worker") not in render("worker: {metrics: {enabled: false}}")


@pytest.mark.parametrize(
    "worker, requested",
    [
        ("{}", "10Gi"),
        ("{spillRequest: 40Gi, resources: null}", "40Gi"),
        ("{resources: {requests: {ephemeral-storage: 3Gi}}}", "3Gi"),
        # Kubernetes then requests the limit, and would refuse more.
        ("{resources: {limits: {ephemeral-storage: 3Gi}}}", None),
        ("{spill: {persistentVolumeClaim: {claimName: spill}}}", None),
    ],
)
def test_pods_request_disk_to_spill_to(render, worker, requested):
    requests = [it["resources"]["requests"] for it in containers(render(f"worker: {worker}"))]
    assert [it.get("ephemeral-storage") for it in requests] == ["1Gi", requested]


def test_an_update_keeps_the_api_whole(render):
    api, worker = deployments(render("worker: {strategy: {type: Recreate}}"))
    assert api["strategy"]["rollingUpdate"] == {"maxSurge": 1, "maxUnavailable": 0}
    assert worker["strategy"] == {"type": "Recreate"}


@pytest.mark.parametrize("tag", ["20261228", "1.2", "0", "'1.10'", "v2"])
def test_a_number_is_written_as_it_was_given(render, tag):
    objects = render(f"{{image: {{tag: {tag}}}, secrets: {{ACCOUNT: 123456789012}}}}")
    assert {it["image"] for it in containers(objects)} == {"diffgate:" + tag.strip("'")}
    assert objects["Secret", "x-diffgate"]["stringData"]["ACCOUNT"] == "123456789012"


def test_the_probes_of_an_api_with_tls_speak_it(render, tmp_path):
    def schemes(objects):
        probes = ["startupProbe", "livenessProbe", "readinessProbe"]
        return [{it[probe]["httpGet"]["scheme"] for probe in probes} for it in containers(objects)]

    config = tmp_path / "tls.toml"
    config.write_text('tls_cert = "/tls/tls.crt"\n' + CONFIG.read_text())
    assert schemes(render()) == [{"HTTP"}, {"HTTP"}]
    assert schemes(render("", f"--set-file=config={config}")) == [{"HTTPS"}, {"HTTP"}]
    assert schemes(render("env: {DIFFGATE_TLS_CERT: /tls/tls.crt}")) == [{"HTTPS"}, {"HTTP"}]


class Store:
    """The compose file's `store` and `bucket`, but on free ports of loopback and in `folder`."""

    def __init__(self, services, folder):
        if "TEST_WEED" not in os.environ:
            pytest.skip("SeaweedFS is not installed")
        self.weed, self.services, self.folder = Path(os.environ["TEST_WEED"]), services, folder
        version = run(self.weed, "version").split()[2]
        assert {services[it]["image"] for it in ["store", "bucket"]} == {
            f"chrislusf/seaweedfs:{version}"
        }
        parts = ["master", "volume", "filer", "s3"]
        self.ports = {f"{it}.port{kind}": free_port() for it in parts for kind in ["", ".grpc"]}
        folder.mkdir()

    def here(self, text):
        master = f"{self.ports['master.port']}.{self.ports['master.port.grpc']}"
        for theirs, ours in [
            ("$$", "$"),
            ("0.0.0.0", "127.0.0.1"),
            ("=/data", f"={self.folder}"),
            ("store:9000", "127.0.0.1:9000"),
        ]:
            text = text.replace(theirs, ours)
        ports = {"9000": str(self.ports["s3.port"]), "9333": master}
        return re.sub(r"(?<=[:=])(9000|9333)\b", lambda it: ports[it[0]], text)

    @contextlib.contextmanager
    def running(self):
        store, bucket = self.services["store"], self.services["bucket"]
        assert "-master.telemetry=false" in store["command"]
        command = [self.weed, *map(self.here, store["command"])]
        command += [f"-{name}={port}" for name, port in self.ports.items() if name != "s3.port"]
        command += [f"-{it}.localSocket={it}.sock" for it in ["filer", "s3"]]
        with (self.folder / "log").open("ab") as log:
            process = subprocess.Popen(
                command, cwd=self.folder, env=store["environment"], stdout=log, stderr=log
            )
        try:
            program, *flags = map(self.here, store["healthcheck"]["test"][1:])
            probe = [shutil.which(program), *flags]
            until(lambda: subprocess.run(probe, env={}).returncode == 0, 120)
            making = map(self.here, bucket["entrypoint"] + bucket["command"])
            run(*making, PATH=f"{self.weed.parent}:{os.environ['PATH']}", HOME=str(self.folder))
            yield
        finally:
            process.kill()
            process.wait()
            # No flag moves these.
            for port in self.ports.values():
                for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                    left.unlink()


def test_the_compose_file_runs_as_processes(postgres, tmp_path):
    secrets = {"ADMIN_TOKEN": "t" * 48, "DATABASE_PASSWORD": "p" * 48, "LAKE_SECRET": "s" * 48}
    flags = ["--file", TOP / "deploy/compose.yaml", "config", "--format=json"]
    services = json.loads(run("docker-compose", *flags, **secrets))["services"]
    store = Store(services, tmp_path / "store")
    endpoint = store.here(services["api"]["environment"]["LAKE_ENDPOINT"])
    here = {"DATABASE_URL": postgres.new_database(), "LAKE_ENDPOINT": endpoint}

    def put(name, body, secret=secrets["LAKE_SECRET"]):
        flags = ["--silent", "--noproxy", "*", "--output", "/dev/null", "-w", "%{http_code}"]
        if secret:
            flags += ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"diffgate:{secret}"]
            flags += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        (tmp_path / "body").write_text(body)
        return run("curl", *flags, "--upload-file", tmp_path / "body", f"{endpoint}/lake/{name}")

    def changed(job):
        return api.call("GET", f"/diffs/{job['id']}/result")[1]["changed_b"]["rows"]

    with contextlib.ExitStack() as stack:
        with store.running():
            started = []
            for name in ["api"] + ["worker"] * services["worker"]["deploy"]["replicas"]:
                process = Service(BINARY, tmp_path, tmp_path / str(len(started)))
                process.command[1:4] = services[name]["command"]
                assert here.keys() < services[name]["environment"].keys()
                process.environment = services[name]["environment"] | here
                process.environment["DIFFGATE_CONFIG"] = str(CONFIG)
                for variable in ["DIFFGATE_LISTEN", "DIFFGATE_WORKER_LISTEN"]:
                    process.environment[variable] = process.address
                started.append(holding(stack.enter_context(process), secrets["ADMIN_TOKEN"]))
            for route in ["/readyz", "/metrics"]:
                assert [it.call("GET", route)[0] for it in started] == [200] * 3
            api = started[0]
            inline = api.wait(submit(api, PAIR))
            assert changed(inline) == [[2, "c"]]

            assert [put("no.csv", "id\n", secret) for secret in [None, "wrong"]] == ["403"] * 2
            rows = "id,v\n" + "".join(f"{n},{'x' * 1000}\n" for n in range(9000))
            assert put("day/a.csv", rows + "-1,b\n") == "200"
            # Of two parts.
            upload = api.upload("b.csv", (rows + "-1,c\n").encode())
            request = {"path_a": "s3://lake/day/", "b": {"upload": upload}, "on": ["id"]}
            stored = api.wait(submit(api, request))
            assert changed(stored) == [["-1", "c"]]
            assert api.call("DELETE", f"/diffs/{inline['id']}")[0] == 204

        # A second `up` finds the bucket as it was.
        stack.enter_context(store.running())
        assert changed(stored) == [["-1", "c"]]
        assert changed(api.wait(submit(api, request))) == [["-1", "c"]]

        # The settings that are commented out load too.
        whole = tmp_path / "whole.toml"
        whole.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", CONFIG.read_text()))
        more = {
            "AIRFLOW_TOKEN": "a",
            "WAREHOUSE_URL": here["DATABASE_URL"],
            "HOOK_SECRET": "c2VjcmV0",
        }
        flags = ["--config", whole, "--data-dir", tmp_path / "data"]
        assert "connection warehouse" in run(BINARY, "check", *flags, **secrets, **here, **more)
