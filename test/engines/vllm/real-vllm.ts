import { loadConfig } from '../../../src/config';
import { vllm } from '../../../src/engines/vllm';
import { findProgram } from '../../../src/platform/programs';

/** 32 bits, as the expected values have. Compiling would take minutes for each start. */
export const VLLM_ARGS = '--enforce-eager --dtype float32';

/** The user's vLLM. `npm run test:vllm` hands PADDOCK_VLLM_PATH on. */
export async function requireVllm(): Promise<string> {
  const { PADDOCK_VLLM_PATH } = process.env;
  const found = await findProgram(vllm.program, loadConfig({ PADDOCK_VLLM_PATH }));
  if (found) return found;
  throw new Error(
    'test:vllm needs vLLM 0.32. Install it as its makers describe for your hardware, and put ' +
      '`vllm` on PATH, or its path in PADDOCK_VLLM_PATH.',
  );
}
