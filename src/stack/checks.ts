import { access, constants, readFile, stat } from 'node:fs/promises';
import path from 'node:path';
import { describeSet, scoringSet } from '../assessments/conversations';
import { warningOnBudget } from '../assessments/family-friendly/score-wording';
import { stoppingRule } from '../assessments/family-friendly/settings';
import { textFor } from '../assessments/quality/text';
import type { Config } from '../config';
import { engineOf, ENGINES } from '../engines';
import type { Identity } from '../platform/access/identity';
import { nearestExisting, spaceAt } from '../platform/disk';
import { statusOfHub } from '../platform/hub/request';
import { isUntrusted, TRUST_ADVICE } from '../platform/network';
import { PACKAGE_ROOT, WORKFLOW_BUNDLE_PATH } from '../platform/paths';
import { describeError } from '../platform/refusal';
import type * as ClusterChecks from '../platform/runtime/kubernetes/checks';
import { readTemporalRecord, temporalAddress } from '../platform/temporal/address';
import { endpointAt } from '../platform/temporal/connection';
import { OLDEST_SERVER, outdatedVersion, requireNamespace } from '../platform/temporal/probe';
import { TEMPORAL } from '../platform/temporal/program';
import { formatBytes } from '../platform/units';
import { type Daemon, portalDaemon, temporalDaemon, workerDaemon } from './daemon';
import { formatHostPort, parseHostPort } from './host-port';
import { lastPortalUrl } from './portal-process';
import { checkDevice, checkInstructions, checkVllm, programCheck } from './program-checks';
import { checkDatabase, checkStore } from './storage-checks';
import { type Check, ok, RUN_UP, type Verdict, warning } from './verdict';

const LOW_DISK_BYTES = 3e9;

export const CHECKS: Check[] = [
  { name: 'node', run: checkNode, fix: 'Install a newer Node.' },
  { name: 'build', run: checkBuild, fix: 'Run "npm run build".' },
  {
    ...folderCheck('home', 'PADDOCK_HOME'),
    // Without a database, the registry is in the home.
    applies: (config) => isLocal(config) || config.PADDOCK_DATABASE_URL === undefined,
  },
  { ...folderCheck('cache', 'PADDOCK_CACHE'), applies: isLocal },
  { ...programCheck(TEMPORAL), applies: isLocal },
  { ...programCheck(engineOf().program), applies: isLocal },
  {
    name: 'engine speed',
    run: checkInstructions,
    fix: 'Set PADDOCK_LLAMA_SERVER_PATH to a working llama-server.',
    applies: isLocal,
  },
  {
    name: 'vllm',
    run: checkVllm,
    fix: 'Or unset PADDOCK_ENGINE and PADDOCK_VLLM_PATH.',
    applies: (config) => config.PADDOCK_ENGINE === 'vllm' || !!config.PADDOCK_VLLM_PATH,
  },
  {
    name: 'device',
    run: checkDevice,
    fix: 'Set PADDOCK_DEVICE to a device that is listed, or to auto or cpu.',
    applies: isLocal,
  },
  clusterCheck('permissions', 'checkPermissions', "Bind the Helm chart's Role to the worker."),
  clusterCheck('kserve', 'checkKServe', 'Install KServe, or set PADDOCK_KSERVE=false.'),
  clusterCheck('manifests', 'checkManifests', 'Correct the setting or patch that it names.'),
  {
    name: 'store',
    run: checkStore,
    fix: 'Check PADDOCK_STORE, and for S3 also PADDOCK_S3_ENDPOINT and the AWS_* credentials.',
  },
  {
    name: 'database',
    run: checkDatabase,
    fix: 'Check PADDOCK_DATABASE_URL.',
    applies: (config) => config.PADDOCK_DATABASE_URL !== undefined,
  },
  {
    name: 'reply budget',
    run: (config) =>
      Promise.resolve(
        warning(warningOnBudget(stoppingRule(config))!, 'Or lower PADDOCK_SCORE_THRESHOLD.'),
      ),
    fix: 'Raise PADDOCK_SCORE_REPLIES.',
    applies: (config) => warningOnBudget(stoppingRule(config)) !== undefined,
  },
  {
    name: 'quality text',
    run: async (config) => ok(`${(await textFor(config)).passages.length} passages`),
    fix: 'Correct the file, or unset PADDOCK_QUALITY_TEXT for the default text.',
    applies: (config) => config.PADDOCK_QUALITY_TEXT !== undefined,
  },
  {
    name: 'conversations',
    run: async (config) => ok(describeSet((await scoringSet(config)).card)),
    fix: 'Correct the file, or unset PADDOCK_SCORE_CONVERSATIONS for the default set.',
    applies: (config) => config.PADDOCK_SCORE_CONVERSATIONS !== undefined,
  },
  {
    name: 'judge',
    run: checkJudge,
    fix: 'Correct that server or the PADDOCK_JUDGE settings. Scoring waits until then.',
    applies: (config) => config.PADDOCK_JUDGE !== 'embedded',
  },
  {
    name: 'gates',
    run: async (config) => (await import('./gate-checks.js')).checkGates(config),
    fix: 'Correct PADDOCK_GATES. docs/gates.md has its format.',
    applies: (config) => config.PADDOCK_GATES !== undefined,
  },
  { name: 'hub', run: checkHub, fix: 'Check the network and HF_ENDPOINT.' },
  {
    name: 'temporal server',
    run: checkTemporal,
    fix: 'Check TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE, then run "paddock up".',
  },
  {
    name: 'worker',
    run: (config) => checkDaemon(workerDaemon(config)),
    fix: RUN_UP,
    applies: isLocal,
  },
  {
    name: 'portal',
    run: checkPortal,
    fix: 'Run "paddock down", then "paddock up".',
    applies: isLocal,
  },
  {
    name: 'remote portal',
    run: checkRemotePortal,
    fix: 'Check PADDOCK_URL and PADDOCK_KEY.',
    applies: (config) => config.PADDOCK_URL !== undefined,
  },
];

async function checkNode(): Promise<Verdict> {
  const text = await readFile(path.join(PACKAGE_ROOT, 'package.json'), 'utf8');
  const least = (JSON.parse(text) as { engines: { node: string } }).engines.node.replace('>=', '');
  const { node } = process.versions;
  if (node.localeCompare(least, 'en', { numeric: true }) >= 0) return ok(node);
  throw new Error(`${node} is older than ${least}`);
}

async function checkBuild(): Promise<Verdict> {
  await access(WORKFLOW_BUNDLE_PATH);
  return ok(WORKFLOW_BUNDLE_PATH);
}

function folderCheck(name: string, setting: 'PADDOCK_HOME' | 'PADDOCK_CACHE'): Check {
  async function run(config: Config): Promise<Verdict> {
    const nearest = nearestExisting(config[setting]);
    if (!(await stat(nearest)).isDirectory()) throw new Error(`${nearest} is not a folder`);
    await access(nearest, constants.W_OK);
    const { free } = await spaceAt(nearest);
    const detail = `${config[setting]}, ${formatBytes(free)} free`;
    if (free >= LOW_DISK_BYTES) return ok(detail);
    return warning(detail, `Free some space, or move ${setting} to a larger disk.`);
  }
  return { name, run, fix: `Set ${setting} to a folder that you can write to.` };
}

function isLocal(config: Config): boolean {
  return config.PADDOCK_RUNTIME === 'local';
}

function clusterCheck(name: string, check: keyof typeof ClusterChecks, fix: string): Check {
  async function run(config: Config): Promise<Verdict> {
    const checks = await import('../platform/runtime/kubernetes/checks.js');
    return ok(await checks[check](config, ENGINES, config.PADDOCK_ENGINE));
  }
  return { name, run, fix, applies: (config) => !isLocal(config) };
}

async function checkJudge(config: Config): Promise<Verdict> {
  const { checkedOutsideJudge, describeJudge } =
    await import('../assessments/family-friendly/judge/index.js');
  await checkedOutsideJudge(config);
  return ok(`${describeJudge(config).name} got a safe and an unsafe text right`);
}

async function checkHub({ HF_ENDPOINT, PADDOCK_CACHE }: Config): Promise<Verdict> {
  try {
    const access = { endpoint: HF_ENDPOINT, cache: PADDOCK_CACHE, timeoutSeconds: 10 };
    const status = await statusOfHub({ access });
    // A mirror may answer 404 at its root, so only a server error counts.
    if (status >= 500) throw new Error(`it answered ${status}`);
    return ok(HF_ENDPOINT);
  } catch (error) {
    const fix = isUntrusted(error) ? TRUST_ADVICE : 'Check the network and HF_ENDPOINT.';
    return warning(
      `${HF_ENDPOINT} cannot be reached: ${describeError(error)}`,
      `${fix} Models in local folders work without the hub.`,
    );
  }
}

async function checkTemporal(config: Config): Promise<Verdict> {
  if (config.TEMPORAL_ADDRESS === undefined && readTemporalRecord(config)?.own !== false) {
    const verdict = await checkDaemon(temporalDaemon(config));
    if (verdict.status !== 'ok') return verdict;
  }
  const address = formatHostPort(parseHostPort(temporalAddress(config)));
  const endpoint = await endpointAt(address, config);
  await requireNamespace(endpoint, config.TEMPORAL_NAMESPACE);
  const outdated = await outdatedVersion(endpoint, config.TEMPORAL_NAMESPACE);
  if (!outdated) return ok(`${address}, namespace ${config.TEMPORAL_NAMESPACE}`);
  return {
    status: 'problem',
    detail: `${address} runs Temporal ${outdated}, which is too old: submissions need Update-with-Start`,
    fix: `Upgrade the server to ${OLDEST_SERVER} or later.`,
  };
}

async function checkPortal(config: Config): Promise<Verdict> {
  const verdict = await checkDaemon(portalDaemon(config));
  if (verdict.status !== 'ok') return verdict;
  const url = await lastPortalUrl(config);
  if (!url) return warning('still starting', 'Run "paddock doctor" again in a moment.');
  const { status } = await fetch(`${url}/healthz`, { signal: AbortSignal.timeout(10_000) });
  if (status !== 200) throw new Error(`${url}/healthz answered ${status}`);
  return ok(`${url}, ${verdict.detail}`);
}

async function checkRemotePortal(config: Config): Promise<Verdict> {
  const { Requests } = await import('../sdk/remote/requests.js');
  const request = { path: '/session', signal: AbortSignal.timeout(10_000) };
  const { developer_uid, role } = await new Requests(config).json<Identity>(request);
  return ok(`${config.PADDOCK_URL}, as ${developer_uid} (${role})`);
}

async function checkDaemon(daemon: Daemon): Promise<Verdict> {
  const id = await daemon.running();
  if (id) return ok(`pid ${id.pid}, logging to ${daemon.logFile}`);
  if ((await daemon.state()) === 'stopped') return warning('not running', RUN_UP);
  return { status: 'problem', detail: `has died; see ${daemon.logFile}`, fix: RUN_UP };
}
