"""Gates Dagster assets on a diff. Needs the extra diffgate[dagster]."""

import glob
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import dagster as dg
from pydantic import Field

from diffgate._client import Client
from diffgate._errors import DiffgateError
from diffgate._job import Job, explain
from diffgate._pipelines import abandon, gated
from diffgate._suite import in_words

__all__ = ["DiffgateResource", "build_diff_check", "build_suite_checks"]

_Asset = dg.AssetsDefinition | dg.SourceAsset | dg.AssetKey | str
_Request = Mapping[str, Any] | Callable[[dg.AssetCheckExecutionContext], Mapping[str, Any]]


class DiffgateResource(dg.ConfigurableResource["DiffgateResource"]):
    """A diffgate server. Give the token as an `EnvVar`, since Dagster stores plain values."""

    url: str
    token: str | None = Field(None, repr=False, json_schema_extra={"dagster__is_secret": True})

    def get_client(self) -> Client:
        return Client(self.url, self.token)


def build_diff_check(
    *,
    asset: _Asset,
    request: _Request,
    track: str | None = None,
    name: str = "diffgate",
    resource_key: str = "diffgate",
) -> dg.AssetChecksDefinition:
    """A blocking check of `asset`, which runs `request` as a diff, or as a run of `track`."""

    @dg.asset_check(asset=asset, name=name, blocking=True, required_resource_keys={resource_key})
    def check(context: dg.AssetCheckExecutionContext) -> dg.AssetCheckResult:
        server: DiffgateResource = getattr(context.resources, resource_key)
        body = request(context) if callable(request) else request
        with server.get_client() as client:
            job = client.submit(gated(body, track, {"run_id": context.run.run_id}), track=track)
            return _result(client, _wait(server, client, job, context), context)

    return check


def build_suite_checks(
    *,
    assets: Mapping[str, _Asset],
    request: _Request,
    name: str = "diffgate",
    resource_key: str = "diffgate",
) -> dg.AssetChecksDefinition:
    """A blocking check of each of `assets`, by its table's name. They run as one suite."""
    specs = {
        table: dg.AssetCheckSpec(name, asset=it, blocking=True) for table, it in assets.items()
    }

    @dg.multi_asset_check(
        name=f"{name}_suite",
        specs=list(specs.values()),
        can_subset=True,
        required_resource_keys={resource_key},
    )
    def checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        server: DiffgateResource = getattr(context.resources, resource_key)
        body = gated(
            request(context) if callable(request) else request, None, {"run_id": context.run.run_id}
        )
        if body.get("include") is not None:
            raise ValueError("The checks' `assets` choose the tables. Leave out `include`.")
        chosen = {
            table: it for table, it in specs.items() if it.key in context.selected_asset_check_keys
        }
        body["include"] = [glob.escape(table) for table in chosen]
        with server.get_client() as client:
            suite = _wait(server, client, client.submit_suite(body), context)
            found = _by_name(list(client.tables(suite)) if suite.verdict else [])
            for table, spec in chosen.items():
                result = _of_a_table(
                    client, suite, found.get(table) or found.get(table.lower()), context
                )
                yield result._replace(asset_key=spec.asset_key, check_name=name)

    return checks


def _wait(
    server: DiffgateResource, client: Client, job: Job, context: dg.AssetCheckExecutionContext
) -> Job:
    try:
        context.log.info(f"Submitted {job.url}")
        return client.wait(job)
    except BaseException:
        # A run that is terminated raises no `Exception`.
        abandon(server.url, server.token, job, context.log.warning)
        raise


def _by_name(tables: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """As `include` finds them. An exact name comes first, and then the worst table."""
    names = [
        (table[side], table) for table in tables[::-1] for side in ("name_b", "name") if table[side]
    ]
    return {name.lower(): table for name, table in names} | dict(names)


def _of_a_table(
    client: Client, suite: Job, table: dict[str, Any] | None, context: dg.AssetCheckExecutionContext
) -> dg.AssetCheckResult:
    if table is None:
        verdict, words = (
            "fail",
            "The suite left this table out." if suite.verdict else explain(suite),
        )
    elif table["job_id"]:
        return _result(client, client.get(table["job_id"]), context)
    else:
        missing = (suite.data["request"].get("missing") or {}).get(table["state"])
        level = "warn" if table["state"] == "skipped" else missing
        verdict, words = (
            {"ignore": "pass", "warn": "warn"}.get(level or "", "fail"),
            in_words(table),
        )
    return _judged(verdict, words, {"report_url": dg.MetadataValue.url(suite.url)})


def _result(
    client: Client, job: Job, context: dg.AssetCheckExecutionContext
) -> dg.AssetCheckResult:
    return _judged(job.verdict, explain(job), _metadata(client, job, context.log.warning))


def _judged(verdict: str | None, description: str, metadata: dict[str, Any]) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity.WARN if verdict == "warn" else dg.AssetCheckSeverity.ERROR
    return dg.AssetCheckResult(
        passed=verdict == "pass", severity=severity, description=description, metadata=metadata
    )


def _metadata(client: Client, job: Job, warn: Callable[[str], object]) -> dict[str, Any]:
    metadata: dict[str, Any] = {"job_id": job.id, "report_url": dg.MetadataValue.url(job.url)}
    metadata |= {name: count for name, count in job.counts.items() if count is not None}
    if job.verdict is not None:
        metadata["verdict"] = job.verdict
        try:
            metadata["report"] = dg.MetadataValue.md(client.report(job))
        except DiffgateError as error:
            warn(f"The verdict stands, but its report could not be read: {error}")
    return metadata
