import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import type { TokenizerFacts } from '../../../src/quantizer/model';

interface Exchange {
  route: string;
  request: string;
  status: number;
  response: string;
}

export interface Recording {
  tokenizer: TokenizerFacts;
  exchanges: Exchange[];
}

const fileOf = (name: string) => path.join(__dirname, 'fixtures', `${name}.json`);

export const readRecording = (name: string): Recording =>
  JSON.parse(readFileSync(fileOf(name), 'utf8'));

export function writeRecording(name: string, recording: Recording) {
  writeFileSync(fileOf(name), `${JSON.stringify(recording, null, 2)}\n`);
}

async function listen(answer: (route: string, body: string, key: string) => Promise<Exchange>) {
  const server = http.createServer(async (request, response) => {
    const exchange = await answer(request.url, await text(request), request.headers.authorization);
    response.writeHead(exchange.status).end(exchange.response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, close: () => void server.close().closeAllConnections() };
}

/** Passes requests on to a real server, and keeps each distinct one with its whole answer. */
export async function startRecorder(target: string) {
  const exchanges: Exchange[] = [];
  const server = await listen(async (route, request, authorization) => {
    const answer = await fetch(target + route, {
      ...(request && { method: 'POST', body: request }),
      headers: { authorization, 'content-type': 'application/json' },
    });
    let response = await answer.text();
    // The histograms are 60 kB.
    if (route === '/metrics')
      response = response.match(/^vllm:(num_requests|request_success).*\n/gm).join('');
    const exchange = { route, request, status: answer.status, response };
    if (!exchanges.some((one) => one.route === route && one.request === request))
      exchanges.push(exchange);
    return exchange;
  });
  return { ...server, exchanges };
}

/** Answers only the very requests that the real server was asked. */
export function startReplay(exchanges: Exchange[]) {
  return listen(async (route, request) => {
    const response = `Not recorded. Run RECORD_VLLM=1 npm run test:vllm. ${request}`;
    const found = exchanges.find((one) => one.route === route && one.request === request);
    return found ?? { route, request, status: 400, response };
  });
}
