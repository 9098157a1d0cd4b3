/*
 * Temporal's packages are checked against their own types where test/rigs/temporal is installed, as it is in CI.
 * Elsewhere, as in an install from git, this lets the build go on without them. So import only values from them.
 */
declare module '@temporalio/*';
