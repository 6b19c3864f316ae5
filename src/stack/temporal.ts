import { msToTs } from '@temporalio/common';
import type { Config } from '../config';
import { freePort, isListening } from '../platform/processes';
import { ensureProgram } from '../platform/programs';
import { Refusal } from '../platform/refusal';
import {
  DEFAULT_TEMPORAL_PORT,
  readTemporalRecord,
  type TemporalRecord,
  writeTemporalRecord,
} from '../platform/temporal/address';
import { requireNamespace, askOnce } from '../platform/temporal/probe';
import { TEMPORAL } from '../platform/temporal/program';
import { securedEndpoint, usesTls } from '../platform/temporal/security';
import { type Daemon, ExitedEarly, portalDaemon, temporalDaemon, workerDaemon } from './daemon';
import { devServerCommand, markerNamespace } from './dev-server';
import { firstFree, formatHostPort, type HostPort, loopbackIp, parseHostPort } from './host-port';
import type { Launch } from './role-process';

const ATTEMPTS = 3;

/** Finds or starts the Temporal server that the settings call for, and records where it is. */
export async function ensureTemporal(launch: Launch): Promise<TemporalRecord> {
  const { config } = launch;
  const wanted = config.TEMPORAL_ADDRESS ? parseHostPort(config.TEMPORAL_ADDRESS) : undefined;
  const ip = wanted && loopbackIp(wanted.host);
  const local = wanted && ip ? { host: ip, port: wanted.port } : undefined;
  const daemon = temporalDaemon(config);
  const recorded = readTemporalRecord(config);

  if (await daemon.running()) {
    if (recorded?.own) {
      if (!wanted || formatHostPort(local ?? wanted) === recorded.address) {
        return awaitOwnServer(launch, daemon, recorded);
      }
      throw new Refusal(
        `TEMPORAL_ADDRESS is ${config.TEMPORAL_ADDRESS}, but ${config.PADDOCK_HOME} already runs ` +
          `Temporal at ${recorded.address}. Run "paddock down" first, or unset TEMPORAL_ADDRESS.`,
      );
    }
    // Its address was not recorded, so it must be replaced: two servers cannot share one database.
    await daemon.stop();
  }
  // The dev server has no TLS, so an address with TLS is always another server's.
  if (wanted && (!local || usesTls(config) || (await isListening(wanted.port, wanted.host)))) {
    return useExternalServer(config, wanted);
  }
  return startOwnServer(launch, daemon, local, recorded);
}

async function useExternalServer(config: Config, at: HostPort): Promise<TemporalRecord> {
  const address = formatHostPort(at);
  await requireNamespace(await securedEndpoint(address, config), config.TEMPORAL_NAMESPACE);
  const uiPort = config.PADDOCK_TEMPORAL_UI_PORT;
  const record = { address, ui_url: uiPort ? uiUrl(at.host, uiPort) : null, own: false };
  await writeTemporalRecord(config, record);
  return record;
}

async function startOwnServer(
  launch: Launch,
  daemon: Daemon,
  fixed: HostPort | undefined,
  last: TemporalRecord | undefined,
): Promise<TemporalRecord> {
  const { config, say, signal } = launch;
  const command = await ensureProgram(TEMPORAL, config, say, signal);
  const host = fixed?.host ?? '127.0.0.1';
  // A worker that outlived the server is still calling its old port.
  const kept = last?.own && (await workerDaemon(config).running()) ? last : undefined;
  let ports = [kept && parseHostPort(kept.address).port, fixed?.port ?? DEFAULT_TEMPORAL_PORT];
  // The portal's process serves the Web UI, and keeps its port until it is stopped.
  const ui_url =
    last?.own && (await portalDaemon(config).state()) !== 'stopped' ? last.ui_url : null;

  for (let attempt = 1; ; attempt++) {
    const at = fixed ?? { host, port: await firstFree(host, ports) };
    const uiPort = await freePort();
    const record = { address: formatHostPort(at), ui_url, inner_ui_port: uiPort, own: true };
    say(`Starting Temporal at ${record.address}.`);
    await writeTemporalRecord(config, record);
    launch.started.add(daemon);
    await daemon.start({ command, args: devServerCommand(config, at, uiPort), env: serverEnv() });
    try {
      return await awaitOwnServer(launch, daemon, record);
    } catch (error) {
      if (!(error instanceof ExitedEarly) || attempt === ATTEMPTS) throw error;
      // Most likely another stack, starting at the same moment, took a port first.
      ports = [];
    }
  }
}

async function awaitOwnServer(
  { config, signal }: Launch,
  daemon: Daemon,
  record: TemporalRecord,
): Promise<TemporalRecord> {
  const marker = markerNamespace(config);
  await daemon.waitUntil(() => hasNamespace(record.address, marker), signal);
  await requireNamespace({ address: record.address }, config.TEMPORAL_NAMESPACE);
  await extendRetention(record.address, config.TEMPORAL_NAMESPACE);
  return record;
}

function uiUrl(host: string, port: number): string {
  return `http://${formatHostPort({ host, port })}`;
}

/** The server needs no secrets, and TEMPORAL_* or OTEL_* variables would change its behaviour. */
function serverEnv(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^((TEMPORAL|OTEL|HF|AWS|PADDOCK_DATABASE)_|PG|PADDOCK_(\w+_)?KEY$)/.test(name),
  );
  return Object.fromEntries(kept);
}

const RETENTION_SECONDS = 30 * 86_400;

export function hasNamespace(address: string, namespace: string): Promise<boolean> {
  return askOnce({ address }, 2, (service) => service.describeNamespace({ namespace })).then(
    () => true,
    () => false,
  );
}

/** The dev server forgets closed workflows after a day. A longer retention is left as it is. */
export function extendRetention(address: string, namespace: string): Promise<void> {
  return askOnce({ address }, 30, async (service) => {
    const { config } = await service.describeNamespace({ namespace });
    if (Number(config?.workflowExecutionRetentionTtl?.seconds) >= RETENTION_SECONDS) return;
    await service.updateNamespace({
      namespace,
      config: { workflowExecutionRetentionTtl: msToTs(RETENTION_SECONDS * 1000) },
    });
  });
}
