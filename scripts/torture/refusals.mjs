import { hold } from './violation.mjs';

/** For a `catch`, where the record `id` was acknowledged. */
export function lost(id) {
  return (error) => {
    hold(1, error.code !== 'not_found', `${id} was accepted, and is gone`);
    throw error;
  };
}

/** A run may end before its cancellation arrives. */
export function unlessConflict(error) {
  if (error.code !== 'conflict') {
    throw error;
  }
  return false;
}
