export { type DetachedProgram, readProcessRecord, startDetached } from './detached';
export { isAlive, type ProcessId } from './identity';
export { withLock } from './lock';
export { freePort, isListening, isPortFree } from './ports';
export { signalProcess, stopOrphans, stopProcess } from './stop';
