import { execFileSync } from 'node:child_process';
import { PACKAGE_ROOT } from '../../../src/platform/paths';
import { parseTraceparent } from '../../../src/platform/telemetry/trace-context';
import { wantsTraces } from '../../../src/platform/telemetry/tracing';

const ON = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:4318' };

test.each([
  [{}, false, ''],
  [ON, true, ''],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://127.0.0.1:4318/v1/traces' }, true, ''],
  [{ OTEL_TRACES_EXPORTER: 'otlp' }, true, ''],
  [{ ...ON, OTEL_SDK_DISABLED: 'TRUE' }, false, ''],
  [{ ...ON, OTEL_TRACES_EXPORTER: 'none' }, false, ''],
  [{ ...ON, OTEL_TRACES_EXPORTER: 'zipkin' }, false, 'only OTLP'],
  [{ ...ON, OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }, false, 'http/protobuf'],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: 'collector:4318' }, false, 'as an address'],
])('with %j, traces are on: %s', (env, isOn, advice) => {
  const warn = jest.fn();
  expect(wantsTraces(env, warn)).toBe(isOn);
  expect(warn.mock.calls).toEqual(advice ? [[expect.stringContaining(advice)]] : []);
});

test.each(['', 'words', `00-${'0'.repeat(32)}-${'1'.repeat(16)}-01`, 7])(
  'the header %j names no parent',
  (header) => expect(parseTraceparent(header)).toBeUndefined(),
);

test("without its variables, OpenTelemetry's SDK is not loaded", () => {
  const script = `
    for (const part of ['portal', 'worker']) require('./dist/' + part);
    require('./dist/platform/telemetry/tracing').startTracing('test', console)
      .then(() => console.log(Object.keys(require.cache).join()));`;
  const loaded = execFileSync(process.execPath, ['-e', script], { cwd: PACKAGE_ROOT, env: {} });
  // prom-client loads the API, which does nothing alone.
  expect(`${loaded}`.match(/@opentelemetry\/(?!api\/)[\w-]+/g)).toBeNull();
});
