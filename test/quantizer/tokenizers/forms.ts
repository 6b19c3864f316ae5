import fs from 'node:fs';
import path from 'node:path';
import { checkpoint } from '../../support/checkpoint';
import { forms, shared } from './fixtures/forms.json';

/** A form's files, with the vocabularies that the fixture holds only once. */
export function filesOf(name) {
  return JSON.parse(JSON.stringify(forms[name].files), (_, value) =>
    typeof value === 'string' && value.startsWith('@') ? shared[value] : value,
  );
}

/** A tiny Llama that carries a form's tokenizer. A file given as null is left out. */
export function carrying(name, files = filesOf(name), config = {}) {
  const { size: vocab_size, eos: eos_token_id } = forms[name];
  const folder = checkpoint({
    config: { vocab_size, eos_token_id, bos_token_id: null, num_hidden_layers: 1, ...config },
    files: { 'tokenizer.json': null, 'tokenizer_config.json': null },
  });
  for (const [file, content] of Object.entries(files)) {
    if (content === null) continue;
    const text = typeof content === 'string' ? content : JSON.stringify(content);
    fs.writeFileSync(path.join(folder, file), text, file.endsWith('.model') ? 'base64' : 'utf8');
  }
  return folder;
}
