import { EXAMPLE } from '../../src/cli/start';
import { connect } from '../../src/client';
import { cacheRepository, hubAccess } from '../../src/platform/hub';
import { sayOnStderr } from '../../src/platform/programs';
import { eventually } from '../support/eventually';
import { startModelHub } from '../support/model-hub';
import { scratchFolder } from '../support/scratch';
import { buildImage } from './build';
import type { BuiltImage } from './container';
import { type Installation, prepareInstallation } from './installation';
import { CONFIG } from './machine';

const FIRST_BUILD_MS = 1_800_000;
const PIPELINE_MS = 600_000;
const QUESTION = { sender: 'User', message: 'What is the capital of France?' };
/** OpenShift picks an id that the image does not know, and puts it in root's group. */
const ARBITRARY_USER = { runAsUser: 1_000_680_000, runAsGroup: 0, fsGroup: 1_000_680_000 };

/** Progress, at once: jest holds back what goes through `console`. */
const say = (line: string) => sayOnStderr(`${new Date().toTimeString().slice(0, 8)}  ${line}`);

const stops: (() => unknown)[] = [];
let image: BuiltImage;
let installation: Installation;

beforeAll(async () => {
  say('Building the image.');
  image = await buildImage();
  say('Starting the cluster.');
  // Pods then need neither the machine's name server nor its certificate authorities.
  const hub = await startModelHub();
  stops.push(hub.close);
  hub.add(EXAMPLE, await cacheRepository(EXAMPLE, hubAccess(CONFIG)));
  installation = await prepareInstallation(image, hub.url, stops);
}, FIRST_BUILD_MS);

afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
});

async function expectConfined(pod: string, user: number): Promise<void> {
  expect(await installation.exec(pod, 'sh', '-c', 'id -u; touch /var/tmp/file')).toMatchObject({
    stdout: `${user}\n`,
    stderr: expect.stringContaining('Read-only file system'),
  });
}

const expectNothingLeft = () =>
  eventually(async () => (await installation.leftovers()).length === 0);

test("as the image's own user, a model goes from submission to teardown", async () => {
  expect(image.config.User).toBe('65534:65534');
  await installation.apply();
  const created = await installation.exec(
    'paddock-portal',
    ...['paddock', 'keys', 'create', 'ada', '--json'],
  );
  expect(created).toMatchObject({ code: 0, stderr: '' });
  const url = await installation.portalUrl();
  const env = {
    HOME: scratchFolder(),
    PADDOCK_URL: url,
    PADDOCK_KEY: JSON.parse(created.stdout).key,
  };
  const paddock = await connect({ env });
  stops.push(() => paddock.close());
  expect((await fetch(url)).headers.get('content-type')).toMatch(/^text\/html/);

  const { submission_id: id } = await paddock.submit({
    model_repo: EXAMPLE,
    quantization: 'q4_k_m',
    generation_params: { temperature: 0, max_output_tokens: 16 },
    conversations: [{ chat_history: [QUESTION] }],
  });
  const following = { onLine: ({ entry }) => say(entry), signal: AbortSignal.timeout(PIPELINE_MS) };
  expect(await paddock.waitUntil(id, 'assessed', following)).toMatchObject({
    ...{ status: 'deployed', failure: null, uses_chat_template: true },
    quality: { state: 'completed' },
    family_friendly: { state: 'completed' },
    profile: { state: 'completed' },
  });
  expect((await paddock.chat(id, { chat_history: [QUESTION] })).model_output).toContain('Paris');
  const { service } = await paddock.get(id);
  for (const pod of ['paddock-worker', 'paddock-portal', service])
    await expectConfined(pod, 65_534);

  expect((await paddock.teardown(id)).status).toBe('torndown');
  await expectNothingLeft();
});

test('as an arbitrary user, "doctor --deep" finds no problem', async () => {
  await installation.apply(ARBITRARY_USER);
  await expectConfined('paddock-worker', ARBITRARY_USER.runAsUser);
  const doctor = await installation.exec('paddock-worker', 'paddock', 'doctor', '--deep', '--json');
  const { checks } = JSON.parse(doctor.stdout);
  expect(checks.filter(({ status }) => status === 'problem')).toEqual([]);
  expect(checks.slice(-3)).toMatchObject(
    ['deployment', 'chat', 'teardown'].map((name) => ({ name, status: 'ok' })),
  );
  expect(doctor.code).toBe(0);
  await expectNothingLeft();
});
