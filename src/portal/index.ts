import { isIPv6, type AddressInfo } from 'node:net';
import type { Config } from '../config';
import { describeError, Refusal } from '../platform/refusal';
import type { LocalPaddock } from '../sdk/paddock';
import { addOpenAiRoutes } from './openai';
import { Quota } from './quota';
import { addAliasRoutes } from './routes/aliases';
import { addArenaRoutes } from './routes/arena';
import { addChatRoute } from './routes/chat';
import { addEventRoute } from './routes/events';
import { addExportRoutes } from './routes/export';
import { addKeyRoutes } from './routes/keys';
import { addListRoutes } from './routes/lists';
import { addRecordRoutes } from './routes/records';
import { addRoundRoutes } from './routes/rounds';
import { addSessionRoutes } from './routes/session';
import { addSteeringRoutes } from './routes/steering';
import { addSubmitRoutes } from './routes/submit';
import { createServer } from './server';
import { DEFAULT_PORTAL_PORT } from './settings';

/** Serves the API and the pages. `close` leaves `paddock` open. */
export async function startPortal(
  paddock: LocalPaddock,
  config: Config,
): Promise<{ url: string; close(): Promise<void> }> {
  const { app, api, close } = await createServer(paddock, config);
  const quota = new Quota(paddock, config.PADDOCK_MAX_LIVE_SUBMISSIONS);
  addSessionRoutes(api);
  addSubmitRoutes(api, quota);
  addRecordRoutes(api);
  addListRoutes(api);
  addEventRoute(api);
  addExportRoutes(api);
  addSteeringRoutes(api, quota);
  addRoundRoutes(api);
  addAliasRoutes(api);
  addChatRoute(api);
  addArenaRoutes(api);
  addKeyRoutes(api);
  addOpenAiRoutes(api);
  await app.ready();

  const { PADDOCK_HOST: host, PADDOCK_PORT: port = DEFAULT_PORTAL_PORT } = config;
  await app.listen({ host, port }).catch(async (error) => {
    await close();
    throw new Refusal(
      `Cannot serve the portal on port ${port} of ${host} (${describeError(error)}). ` +
        'Change PADDOCK_PORT or PADDOCK_HOST.',
    );
  });
  const name = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : isIPv6(host) ? `[${host}]` : host;
  return { url: `http://${name}:${(app.server.address() as AddressInfo).port}`, close };
}
