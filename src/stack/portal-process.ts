import type { Config } from '../config';
import { isPortFree } from '../platform/processes';
import { Refusal } from '../platform/refusal';
import type { TemporalRecord } from '../platform/temporal/address';
import { DEFAULT_PORTAL_PORT } from '../portal/settings';
import { ExitedEarly, portalDaemon } from './daemon';
import { firstFree, formatHostPort } from './host-port';
import { type Launch, ensureRole, readReadiness, type Role } from './role-process';

const ATTEMPTS = 3;

/** Starts the portal unless it runs already, and returns its address once it listens. */
export async function ensurePortal(launch: Launch, temporal: TemporalRecord): Promise<string> {
  const { config } = launch;
  const daemon = portalDaemon(config);
  // Open pages and remote commands are still calling the port of one that has died.
  const lastUrl = (await daemon.state()) === 'stopped' ? undefined : await lastPortalUrl(config);
  let preferred = [lastUrl ? Number(new URL(lastUrl).port) : undefined, DEFAULT_PORTAL_PORT];
  // Otherwise the portal's process serves the Web UI, and chooses its port.
  const knownUi = temporal.inner_ui_port ? null : temporal.ui_url;
  const role: Role = {
    name: 'portal',
    choose: async () => ({
      PADDOCK_PORT: await choosePort(config, preferred),
      PADDOCK_TEMPORAL_UI_URL: config.PADDOCK_TEMPORAL_UI_URL ?? knownUi ?? undefined,
    }),
  };
  for (let attempt = 1; ; attempt++) {
    try {
      return (await ensureRole(launch, role, temporal.address)).url!;
    } catch (error) {
      // Another stack, starting at the same moment, may have taken the port first.
      const lostPort = error instanceof ExitedEarly && /\bPADDOCK_PORT\b/.test(error.message);
      if (!lostPort || config.PADDOCK_PORT || attempt === ATTEMPTS) throw error;
      preferred = [];
    }
  }
}

export async function lastPortalUrl(config: Config): Promise<string | undefined> {
  return (await readReadiness(config, 'portal')).url;
}

/** Where the portal that `up` started listens, or else where `paddock portal` would. */
export async function findPortal(config: Config): Promise<string> {
  const url = (await portalDaemon(config).running()) && (await lastPortalUrl(config));
  const { PADDOCK_HOST: host, PADDOCK_PORT: port = DEFAULT_PORTAL_PORT } = config;
  const isEverywhere = host === '0.0.0.0' || host === '::';
  return url ?? `http://${formatHostPort({ host: isEverywhere ? '127.0.0.1' : host, port })}`;
}

/** The token is in the fragment, which a browser sends to no server and no proxy's log. */
export async function signInUrl(config: Config, portalUrl: string): Promise<string> {
  const { connectLocal } = await import('../sdk/local.js');
  const paddock = await connectLocal(config);
  try {
    const token = await paddock.access.createSignInToken();
    return `${config.PADDOCK_PUBLIC_URL ?? portalUrl}/ui/#sign-in=${token}`;
  } finally {
    await paddock.close();
  }
}

async function choosePort(config: Config, preferred: (number | undefined)[]): Promise<number> {
  const { PADDOCK_HOST: host, PADDOCK_PORT: port } = config;
  if (port === undefined) return firstFree(host, preferred);
  if (await isPortFree(port, host)) return port;
  throw new Refusal(
    `PADDOCK_PORT is ${port}, which is not free on ${host}. Choose another port, or unset it.`,
  );
}
