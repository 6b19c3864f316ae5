import { z } from 'zod';
import { type Identity, identitySchema } from '../../platform/access/record';
import { isMapping, refuseProblems } from '../../platform/input/problems';
import { shownAs } from '../../platform/input/schema';
import { Refusal } from '../../platform/refusal';
import {
  cookieName,
  cookieOptions,
  refuseOtherSites,
  requireOwnPage,
  requireShownDeveloper,
} from '../authentication';
import type { Api } from '../route';

const session = identitySchema.extend({
  temporal_ui_url: z.string().nullable().describe('Null unless the caller is an operator'),
  temporal_namespace: z.string(),
});

const keyField = z.string().trim().min(1).max(1000).describe('An API key or a sign-in token');

/** Parsed by hand, because the usual error would quote the key. */
const signIn = shownAs(z.object({ key: keyField })).transform(
  (body) =>
    keyField.safeParse(isMapping(body) ? body.key : undefined).data ??
    refuseProblems(['key must be an API key or a sign-in token, as text.']),
);

export function addSessionRoutes(api: Api): void {
  const { paddock, config } = api;
  const cookie = cookieName(paddock.installation);
  const describe = ({ developer_uid, role }: Identity): z.output<typeof session> => ({
    developer_uid,
    role,
    temporal_ui_url: role === 'operator' ? (config.PADDOCK_TEMPORAL_UI_URL ?? null) : null,
    temporal_namespace: config.TEMPORAL_NAMESPACE,
  });

  api.route({
    method: 'POST',
    path: '/session',
    summary: 'Sign a browser in',
    audience: 'anyone',
    maxBodyBytes: 4096,
    body: signIn,
    response: session,
    async handle({ body: key, request, reply }) {
      refuseOtherSites(request, config);
      const opened = await paddock.access.openSession(key);
      if (!opened) {
        await api.countFailedSignIn(request);
        throw new Refusal(
          'The key or sign-in link is unknown, expired or revoked. Ask the operator for a new one.',
          'unauthorized',
        );
      }
      const earlier = request.cookies[cookie];
      if (earlier) await paddock.access.closeSession(earlier);
      reply.setCookie(cookie, opened.token, {
        ...cookieOptions(request, config),
        maxAge: opened.seconds,
      });
      return describe(opened.identity);
    },
  });

  api.route({
    method: 'GET',
    path: '/session',
    summary: 'Who is calling',
    response: session,
    handle: ({ caller }) => describe(caller),
  });

  api.route({
    method: 'DELETE',
    path: '/session',
    summary: 'Sign a browser out',
    audience: 'anyone',
    response: z.object({}),
    async handle({ request, reply }) {
      const token = request.cookies[cookie];
      if (token) {
        requireOwnPage(request, config);
        const holder = await paddock.access.identifySession(token);
        if (holder) requireShownDeveloper(request, holder);
        await paddock.access.closeSession(token);
        reply.clearCookie(cookie, cookieOptions(request, config));
      }
      return {};
    },
  });
}
