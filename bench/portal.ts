import http from 'node:http';
import path from 'node:path';
import { sql } from 'kysely';
import { percentile } from '../src/assessments/percentiles';
import { loadConfig } from '../src/config';
import { openSqlite } from '../src/platform/database/sqlite';
import { openRegistry } from '../src/registry';
import { freePort } from '../src/platform/processes';
import { type Pipeline, startPipeline } from '../test/support/pipeline';
import { type Benchmark, type Row, median, milliseconds } from './measure';

/** V8 takes about a thousand chats to optimize their code, so a new portal is slower. */
const WARM_UPS = { 'a new portal': 50, 'a warm portal': 1500 };
const CHAT_ROUNDS = 200;
const REPLY_TOKENS = 16;
const ADDED_MS = 5;

const SUBMISSIONS = 10_000;
const LINES_EACH = 100;
const READ_ROUNDS = 100;
const READ_MS = 50;

const DEVELOPER = 'ann';
/** A product calls an alias, which costs one more read than an id. */
const ALIAS = 'prod';
const agent = new http.Agent({ keepAlive: true });

export const run: Benchmark = async () => {
  const pipeline = await startPipeline({
    PADDOCK_REQUESTS_PER_MINUTE: '1000000',
    PADDOCK_PORTAL_METRICS_PORT: String(await freePort()),
  });
  try {
    const { paddock, hub } = pipeline;
    const { submission_id: id } = await paddock.submit({
      ...hub.addModel('acme/tiny'),
      developer_uid: DEVELOPER,
      generation_params: { max_output_tokens: REPLY_TOKENS, temperature: 0 },
    });
    await paddock.waitUntil(id, 'assessed');
    const { key } = await paddock.keys.create(DEVELOPER);
    await paddock.aliases.set(ALIAS, id);
    await multiply(pipeline.home, id);
    return [...(await chats(pipeline, id, key)), ...(await reads(pipeline, key))];
  } finally {
    agent.destroy();
    await pipeline.stop();
  }
};

async function chats({ paddock, stack, env }: Pipeline, id: string, key: string): Promise<Row[]> {
  const registry = await openRegistry(loadConfig(env));
  const service = await registry.services.get((await paddock.get(id)).service!);
  const serviceKey = registry.serviceKey(service.name);
  await registry.close();

  const content = 'good morning my friend, how was your walk home with the little horse';
  const conversation = { chat_history: [{ sender: 'User', message: content }] };
  const directly = (prompt: string) => () =>
    call(`${service.url}/completion`, serviceKey, {
      prompt,
      temperature: 0,
      n_predict: REPLY_TOKENS,
    });
  const routes = [
    {
      name: '/models/{alias}/chat',
      direct: directly((await paddock.chat(id, conversation)).model_input),
      portal: () => call(`${stack.portal_url}/models/${ALIAS}/chat`, key, conversation),
    },
    {
      name: '/v1/chat/completions',
      direct: directly(`<|im_start|>user\n${content}<|im_end|>\n<|im_start|>assistant\n`),
      portal: () =>
        call(`${stack.portal_url}/v1/chat/completions`, key, {
          model: ALIAS,
          messages: [{ role: 'user', content }],
        }),
    },
  ];

  const rows: Row[] = [];
  const runs = Object.entries(WARM_UPS).flatMap(([age, warmUp]) =>
    routes.map((route) => ({ ...route, age, warmUp })),
  );
  for (const { name, direct, portal, age, warmUp } of runs) {
    const expected = JSON.stringify(JSON.parse(await direct()).content.trim());
    if (!(await portal()).includes(expected)) throw new Error(`${name} gives another reply.`);
    const times: [number[], number[]] = [[], []];
    for (let round = -warmUp; round < CHAT_ROUNDS; round++) {
      for (const side of round % 2 ? [0, 1] : [1, 0]) {
        const time = await milliseconds(side ? portal : direct);
        if (round >= 0) times[side]!.push(time);
      }
    }
    const [alone, through] = times.map(median) as [number, number];
    rows.push({
      measure: `${name}, median of ${age}`,
      result: `${ms(through)} against ${ms(alone)}: adds ${ms(through - alone)}`,
      target: `adds ${ADDED_MS} ms`,
      met: through - alone <= ADDED_MS,
    });
  }
  return rows;
}

async function reads({ stack }: Pipeline, key: string): Promise<Row[]> {
  const anyCopy = (round: number): number => 2 + ((round * 7919) % (SUBMISSIONS - 1));
  const routes: Record<string, (round: number) => string> = {
    '/submissions': () => '/submissions',
    '/submissions, a deep page': (round) => `/submissions?offset=${9000 + round}`,
    '/submissions, a rare word': (round) => `/submissions?query=tiny_v${anyCopy(round)}`,
    '/submissions, common words': () => '/submissions?query=acme+tiny&status=inactive',
    '/models/, with all 10,000': () => '/models/',
    '/models/{id}, with its log': (round) => `/models/copy-tiny_v${anyCopy(round)}`,
  };
  const { total } = JSON.parse(await call(`${stack.portal_url}/submissions`, key));
  if (total !== SUBMISSIONS) throw new Error(`The portal sees ${total} submissions.`);

  const rows: Row[] = [];
  for (const [name, route] of Object.entries(routes)) {
    const times: number[] = [];
    for (let round = 0; round < READ_ROUNDS; round++) {
      times.push(await milliseconds(() => call(stack.portal_url + route(round), key)));
    }
    const slow = percentile(times, 95);
    rows.push({
      measure: `${name}, p95`,
      result: `${ms(slow)} (median ${ms(median(times))})`,
      target: `${READ_MS} ms`,
      met: slow < READ_MS,
    });
  }
  return rows;
}

/** Copies a real submission's rows, with its stages and scores, and gives every copy a long log. */
async function multiply(home: string, id: string): Promise<void> {
  const { db, close } = await openSqlite(path.join(home, 'registry.sqlite'));
  const tables = await db.introspection.getTables();
  const copyId = `'copy-tiny_v' || n`;
  const upTo = (name: string, first: number, last: number): string =>
    `${name}s(${name}) as (select ${first} union all select ${name} + 1 from ${name}s where ${name} < ${last})`;
  const copies = `with recursive ${upTo('n', 2, SUBMISSIONS)}, ${upTo('line', 1, LINES_EACH + 1)}`;
  const copy = (table: string, changes: Record<string, string>, where: string, more = '') => {
    const columns = tables.find(({ name }) => name === table)!.columns.map(({ name }) => name);
    const values = columns.map((name) => ({ submission_id: copyId, ...changes })[name] ?? name);
    const rows = `select ${values.join()} from ns cross join ${table} ${more} where ${where}`;
    return sql.raw(`${copies} insert into ${table} (${columns.join()}) ${rows}`).execute(db);
  };
  const own = `submission_id = '${id}'`;
  const unique = { number: 'n', resource_name: copyId, chain: copyId, workflow_id: copyId };
  await copy('submissions', { ...unique, status: `'inactive'` }, own);
  await copy('search_texts', { number: 'n', text: `${copyId} || char(10) || text` }, 'number = 1');
  await copy('stage_runs', {}, own);
  await copy('evaluations', {}, own);
  const line = { number: 'line', key: `'line/' || line` };
  await copy('log_lines', line, `${own} and number = 1`, 'cross join lines');
  await close();
}

function call(url: string, key: string, body?: object): Promise<string> {
  const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    const request = http.request(
      url,
      { agent, headers, method: body ? 'POST' : 'GET' },
      (response) => {
        let text = '';
        response.setEncoding('utf8').on('data', (chunk) => (text += chunk));
        response.on('end', () =>
          response.statusCode === 200 ? resolve(text) : reject(new Error(`${url}: ${text}`)),
        );
      },
    );
    request.on('error', reject).end(body && JSON.stringify(body));
  });
}

function ms(value: number): string {
  return `${value.toFixed(1)} ms`;
}
