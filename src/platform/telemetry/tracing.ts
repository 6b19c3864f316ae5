import type { Logger } from '@temporalio/common';
import type { Tracer } from './tracer';

let tracer: Tracer | undefined;

/** This process's tracer, if `startTracing` has turned one on. */
export function currentTracer(): Tracer | undefined {
  return tracer;
}

/** Loads OpenTelemetry's SDK only if its variables ask for traces. */
export async function startTracing(service: string, logger: Logger): Promise<void> {
  if (!wantsTraces(process.env, (warning) => void logger.warn(warning))) return;
  tracer = new (await import('./tracer.js')).Tracer(service, logger);
}

export function wantsTraces(env: NodeJS.ProcessEnv, warn: (warning: string) => void): boolean {
  const read = (name: string): string => env[`OTEL_${name}`]?.trim().toLowerCase() ?? '';
  const readOtlp = (name: string): string =>
    read(`EXPORTER_OTLP_TRACES_${name}`) || read(`EXPORTER_OTLP_${name}`);
  const endpoint = readOtlp('ENDPOINT');
  const exporters = read('TRACES_EXPORTER') || (endpoint ? 'otlp' : 'none');
  if (read('SDK_DISABLED') === 'true' || exporters === 'none') return false;

  let problem: string | undefined;
  if (!/\botlp\b/.test(exporters)) {
    problem = 'Paddock exports only OTLP. Set OTEL_TRACES_EXPORTER to otlp.';
  } else if (readOtlp('PROTOCOL') === 'grpc') {
    problem =
      'Paddock does not export over gRPC. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, ' +
      "and name the collector's HTTP port, which is usually 4318.";
  } else if (endpoint && !(/^https?:\/\//.test(endpoint) && URL.canParse(endpoint))) {
    // The exporter would fall back on localhost without a word.
    problem = 'Give OTEL_EXPORTER_OTLP_ENDPOINT as an address, such as http://collector:4318.';
  }
  if (problem) warn(`Traces are off. ${problem}`);
  return !problem;
}
