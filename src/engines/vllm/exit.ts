import { lastLinesOf } from '../../platform/processes/last-lines';
import type { ServerExit } from '../../platform/runtime/server';

/** A line that ends a Python traceback, after whatever vLLM's logger puts before it. */
const EXCEPTION = /\b\w*(?:Error|Exception): \S.*$/gm;
/** What one of its processes says when another has failed. */
const ECHO = /initialization failed|See root cause|See stack trace/i;
const OUT_OF_MEMORY =
  /out of memory|Free memory on device|KV cache is needed|available memory|No available memory/i;
const BAD_MODEL =
  /SafetensorError|not a valid JSON|are not supported for now|weights were not initialized|no module or parameter|trust_remote_code|cannot be used with the tokenizer|does not recognize this architecture/i;
const MAX_LENGTH = 500;

/** Why vLLM ended, from its output. A model that it cannot read is `refused`. */
export function explainExit(output: string): ServerExit {
  const errors = (output.match(EXCEPTION) ?? []).filter((line) => !ECHO.test(line));
  const quoted = (line: string): string => line.trim().slice(0, MAX_LENGTH).replace(/\.$/, '');
  const lack = errors.find((line) => OUT_OF_MEMORY.test(line));
  if (lack) return { outcome: 'failed', cause: `vLLM ran out of memory: ${quoted(lack)}` };
  const complaint =
    BAD_MODEL.test(output) && (errors.findLast((line) => BAD_MODEL.test(line)) ?? errors.at(-1));
  if (complaint) {
    return {
      outcome: 'refused',
      cause:
        `vLLM cannot load this model: ${quoted(complaint)}. ` +
        'Check that it loads in transformers, or ask the operator for a newer vLLM.',
    };
  }
  const last = errors.at(-1);
  const cause = last ? `with ${quoted(last)}` : `Its last lines: ${lastLinesOf(output)}`;
  return { outcome: 'failed', cause: `vLLM ended${last ? '' : '.'} ${cause}` };
}
