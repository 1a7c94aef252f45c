// A FHIR server on loopback, made of Medplum's own router, search and validator.
//
// Usage: fhir_server.mjs MEDPLUM_FOLDER PORT [--tls PEM] [--refuse N]
//
// It starts with the files Patient-ID.json and DiagnosticReport-ID.json of the working folder, and keeps each
// resource there. Like Medplum's server, it refuses an id that a client chose. It turns down the first N reports.

import assert from "node:assert";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";

const options = { tls: { type: "string" }, refuse: { type: "string", default: "0" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const require = createRequire(`${positionals[0]}/`);
const core = require("@medplum/core");
const { readJson } = require("@medplum/definitions");
const { FhirRouter, MemoryRepository } = require("@medplum/fhir-router");

for (const kind of ["types", "resources"]) core.indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${kind}.json`));
core.indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));

class Repository extends MemoryRepository {
  /** Updates come through here too. @param {object} resource */
  async createResource(resource) {
    core.validateResource(resource);
    const stored = await super.createResource(resource);
    const name = `${stored.resourceType}-${stored.id}.json`;
    writeFileSync(`.${name}`, JSON.stringify(stored));
    renameSync(`.${name}`, name);
    return stored;
  }

  /** @param {{resourceType: string, id: string}} resource */
  async updateResource(resource) {
    await this.readResource(resource.resourceType, resource.id);
    return super.updateResource(resource);
  }
}

const [router, repository] = [new FhirRouter(), new Repository()];
for (const name of readdirSync(".").filter((name) => /^(Patient|DiagnosticReport)-.*\.json$/.test(name)))
  await repository.createResource(JSON.parse(readFileSync(name, "utf8")));

/** @type {string[]} */
const refused = [];
let toRefuse = Number(values.refuse);

/**
 * @param {http.IncomingMessage} request
 * @param {http.ServerResponse} response
 */
async function answer(request, response) {
  const { method, url, headers } = request;
  const sent = await text(request).catch(() => null);
  if (sent === null) return;
  if (existsSync("token") && headers.authorization !== `Bearer ${readFileSync("token", "utf8").trim()}`)
    return response.writeHead(401).end();
  if (method === "PUT") {
    if (toRefuse-- > 0) return refused.push(sent) && response.writeHead(503).end();
    assert(refused.splice(0).every((earlier) => earlier === sent), "a retry differs");
  }
  const call = { method, url: url.replace("/r4/", ""), pathname: "", params: {}, query: {}, headers };
  const [outcome, resource] = await router.handleRequest({ ...call, body: sent ? JSON.parse(sent) : undefined }, repository);
  response.writeHead(core.getStatus(outcome), { "content-type": "application/fhir+json" });
  response.end(JSON.stringify(resource ?? outcome));
}

const keys = () => ({ cert: readFileSync(values.tls), key: readFileSync(values.tls.replace(/pem$/, "key")) });
(values.tls ? https.createServer(keys(), answer) : http.createServer(answer)).listen(Number(positionals[1]), "127.0.0.1");
