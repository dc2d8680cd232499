#!/usr/bin/env python3
"""Regenerate src/data/kube/served.txt and src/commands/check/schema/builtin.txt from Kubernetes' OpenAPI schemas.

    kubectl get --raw /openapi/v2 > server.json
    tools/api_schema.py server.json 1.29.json 1.30.json ...

Each 1.N.json is api/openapi-spec/swagger.json of that release of Kubernetes. Those files leave out the values of
enums, which are taken from a running server. Only the kinds that can be created, and the types they lead to, are kept.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

# Types whose JSON is not what their schema says.
SPECIAL = {"Quantity": "quantity", "IntOrString": "int-or-string", "Time": "string", "MicroTime": "string"}
# The schema calls these required, but the server fills them in or accepts their zero value.
NOT_REQUIRED = {
    "CSIDriver": ["spec"],
    "CSINodeSpec": ["drivers"],
    "ControllerRevision": ["revision"],
    "CustomResourceDefinitionVersion": ["served", "storage"],
    "EndpointSlice": ["endpoints"],
    "HTTPHeader": ["value"],
    "LimitRangeSpec": ["limits"],
    "PriorityClass": ["value"],
    "RoleRef": ["apiGroup"],
    "SleepAction": ["seconds"],
    "Sysctl": ["value"],
}
# The schema calls these optional, but the server refuses an object without them.
REQUIRED = {
    "Container": ["image"],
    "HostAlias": ["ip"],
    "JobTemplateSpec": ["spec"],
    "PodTemplateSpec": ["spec"],
    **dict.fromkeys(
        [
            "CronJob",
            "DaemonSet",
            "Deployment",
            "HorizontalPodAutoscaler",
            "Ingress",
            "Job",
            "PersistentVolume",
            "PersistentVolumeClaim",
            "Pod",
            "ReplicaSet",
            "Service",
            "StatefulSet",
        ],
        ["spec"],
    ),
}

# A beta that is newer than 1.23 is off unless the cluster turns it on. This one replaced an older beta.
BETAS_THAT_ARE_ON = {"flowcontrol.apiserver.k8s.io/v1beta3"}
# The values that releases after the server's have added.
NEWER_VALUES = {("core.v1.Toleration", "operator"): ["Gt", "Lt"]}

server = json.loads(Path(sys.argv[1]).read_text())["definitions"]
releases = {int(Path(path).stem.split(".")[1]): json.loads(Path(path).read_text()) for path in sys.argv[2:]}
# Each holds the releases that have it.
kinds = defaultdict(list)
fields = defaultdict(lambda: defaultdict(list))
# A release may only have begun to say so, so a field counts as required if all say it.
optional = set()


def short(name):
    return ".".join(name.split(".")[-3:])


def describe(release, schema):
    """The type as the table spells it. A named type is added to the table on the way."""
    if "$ref" in schema:
        return named(release, schema["$ref"].split("/")[-1])
    if "enum" in schema and not any(" " in value for value in schema["enum"]):
        return "=" + "|".join(value for value in schema["enum"] if value)
    match schema["type"], schema.get("format"):
        case "array", _:
            return "[" + describe(release, schema["items"])
        case "object", _:
            return "{" + describe(release, schema["additionalProperties"])
        case "string", "byte":
            return "base64"
        case "integer", width:
            return width
        case other, _:
            return other


def list_keys(schema):
    """What tells the items of a list apart for server-side apply."""
    match schema.get("x-kubernetes-list-type"), schema.get("x-kubernetes-patch-merge-key"):
        case "map", _:
            return "<" + "+".join(schema["x-kubernetes-list-map-keys"]) + ">"
        case "set", _:
            return "<>"
        case None, key if key:
            return f"<{key}>"
        case _:
            return ""


def with_enum(name, field, schema):
    served = server.get(name, {}).get("properties", {}).get(field, {})
    if "enum" in served:
        return {**schema, "enum": sorted(served["enum"] + NEWER_VALUES.get((short(name), field), []))}
    if "enum" in served.get("items", {}):
        return {**schema, "items": served["items"]}
    return schema


def named(release, name):
    last, schema = name.split(".")[-1], releases[release]["definitions"][name]
    if last in SPECIAL or "properties" not in schema:
        return SPECIAL.get(last, "any")
    if release not in fields[short(name)][None]:
        fields[short(name)][None].append(release)
        required = set(schema.get("required", []) + REQUIRED.get(last, [])) - set(NOT_REQUIRED.get(last, []))
        for field, inner in schema["properties"].items():
            # The server discards the status of an object that is applied.
            is_ignored = field == "status" and "x-kubernetes-group-version-kind" in schema
            shape = "any" if is_ignored else list_keys(inner) + describe(release, with_enum(name, field, inner))
            fields[short(name)][field, shape].append(release)
            if field not in required:
                optional.add((short(name), field))
    return short(name)


def identity(kind):
    return f"{kind['group']}/{kind['version']}".lstrip("/"), kind["kind"]


for release, document in sorted(releases.items()):
    scopes = {
        identity(post["x-kubernetes-group-version-kind"]): "namespaced" if "{namespace}" in path else "cluster"
        for path, operations in document["paths"].items()
        if "x-kubernetes-group-version-kind" in (post := operations.get("post", {})) and "{name}" not in path
    }
    for name, schema in document["definitions"].items():
        for kind in map(identity, schema.get("x-kubernetes-group-version-kind", [])):
            if kind in scopes:
                kinds[*kind, scopes[kind], named(release, name)].append(release)

root = Path(__file__).parent.parent
HEADER = "# Generated by tools/api_schema.py from the OpenAPI schemas of Kubernetes."

with open(root / "src/data/kube/served.txt", "w") as out:
    print(HEADER, file=out)
    print("# API_VERSION KIND SCOPE FIRST_MINOR LAST_MINOR, and whether it is on or off by default.", file=out)
    for (api_version, kind, scope, _), having in sorted(kinds.items()):
        is_on = api_version in BETAS_THAT_ARE_ON or re.search(r"v\d+$", api_version)
        print(api_version, kind, scope, having[0], having[-1], "on" if is_on else "off", file=out)

with open(root / "src/commands/check/schema/builtin.txt", "w") as out:
    print(HEADER, file=out)
    print("# kind API_VERSION KIND TYPE | type TYPE FIELD:TYPE...", file=out)
    print("# FIELD! is required, and FIELD@A-B is in the minor versions A to B only. [TYPE is a list, and", file=out)
    print("# <A+B>[TYPE one whose items differ in these keys. {TYPE is a map. =A|B is one of these strings.", file=out)
    for api_version, kind, _, name in sorted(kinds):
        print("kind", api_version, kind, name, file=out)
    for name, own in sorted(fields.items()):
        always = own.pop(None)
        words = [
            field + "!" * ((name, field) not in optional) + f"@{having[0]}-{having[-1]}" * (having != always) + ":" + shape
            for (field, shape), having in sorted(own.items())
        ]
        print("type", name, *words, file=out)
