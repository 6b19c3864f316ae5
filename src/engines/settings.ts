import { z } from 'zod';
import { atMost, count, oneOf, structured, text, words } from '../platform/settings/fields';

/** In lower case: `auto` or `cpu` alone, or llama.cpp's backends and devices. */
const devices = text
  .toLowerCase()
  .pipe(words)
  .refine(
    (names) =>
      /^(auto|cpu)$/.test(names.join()) ||
      (names.length > 0 &&
        names.every((name) => /^(cuda|metal|mtl|vulkan|rocm|sycl|musa|cann)\d{0,2}$/.test(name))),
    { error: 'must be auto, cpu, cuda, metal, vulkan, or devices such as CUDA0,CUDA1' },
  );

/** A list, or else words between spaces. A comma parts nothing, since an argument may hold JSON. */
const commandWords = text
  .transform((value) => (value.startsWith('[') ? value : JSON.stringify(value.split(/\s+/))))
  .pipe(
    structured(z.array(z.union([z.string(), z.number()]).transform(String)), 'a list of arguments'),
  );

export const ENGINE_SETTINGS = {
  PADDOCK_ENGINE: oneOf('llama.cpp', 'vllm').default('llama.cpp'),
  PADDOCK_VLLM_PATH: text.optional(),
  PADDOCK_VLLM_IMAGE: text.optional(),
  PADDOCK_VLLM_ARGS: commandWords.optional(),
  PADDOCK_LLAMA_SERVER_PATH: text.optional(),
  PADDOCK_DEVICE: devices.prefault('auto'),
  // llama.cpp serves no more sequences than this.
  PADDOCK_SLOTS: count.max(...atMost(256)).optional(),
  PADDOCK_CONTEXT_TOKENS: count.default(2048),
};
