import * as z from '../base/zod.js';

/** A secret becomes the environment variable of its name. */
export const secretName = z
  .string()
  .regex(/^[A-Za-z_]\w{0,127}$/, 'must be the name of an environment variable')
  .refine(
    (name) => !/^(SAL_|LD_|(PATH|GCONV_PATH|GLIBC_TUNABLES|LOCPATH|NLSPATH)$)/.test(name),
    "PATH, the loader's variables and names that begin with SAL_ are reserved",
  );

export const secretNames = z.array(secretName).max(64);
