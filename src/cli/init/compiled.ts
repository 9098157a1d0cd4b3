import { shellQuote } from '../../base/shell-words.js';
import type { Project, Recipe } from './project.js';

export function cargoRecipe(project: Project): Recipe | undefined {
  const all = /^\[workspace\]/m.test(project.text('Cargo.toml')) ? ' --workspace' : '';
  const recipe = {
    kind: 'a Cargo project',
    env: project.variables('CARGO_HOME', 'RUSTUP_HOME', 'RUSTUP_TOOLCHAIN'),
    build: `cargo build${all}`,
    test: `cargo test${all}`,
    scratch: ['/target'],
    isSlowToBuild: true,
  };
  return project.has('Cargo.toml') ? recipe : undefined;
}

export function goRecipe(project: Project): Recipe | undefined {
  // In a workspace, `./...` matches nothing unless its top is a module too.
  const packages = project.has('go.mod') ? './...' : "$(go list -m -f '{{.Path}}/...')";
  const recipe = {
    kind: 'a Go project',
    env: project.variables('GOROOT', 'GOPATH', 'GOMODCACHE', 'GOFLAGS', 'GOPRIVATE', 'GOTOOLCHAIN'),
    // A lone main package would otherwise leave its program in the result.
    build: `go build -o /dev/null ${packages}`,
    test: `go test ${packages}`,
  };
  return project.has('go.mod', 'go.work') ? recipe : undefined;
}

export function cmakeRecipe(project: Project): Recipe | undefined {
  if (!project.has('CMakeLists.txt')) {
    return undefined;
  }
  // A build that is there keeps its options, and rebuilds only what changed.
  const configured = ['build', ...project.names(), '.'].find((name) => project.has(`${name}/CMakeCache.txt`));
  const fresh = project.has('build') ? 'build-sal' : 'build';
  const directory = shellQuote(configured ?? fresh);
  const build = `cmake -S . -B ${directory} && cmake --build ${directory}`;
  return {
    kind: 'a CMake project',
    build,
    test: `${build} && cd ${directory} && ctest --output-on-failure`,
    scratch: configured ? [] : [`/${fresh}`],
    isSlowToBuild: true,
  };
}

export function makeRecipe(project: Project): Recipe | undefined {
  const [file] = project.present('GNUmakefile', 'makefile', 'Makefile');
  if (file === undefined) {
    return undefined;
  }
  const rules = project.text(file).match(/^[^\s#:=][^#:=\n]*(?=::?(?![:=]))/gm) ?? [];
  const targets = rules.flatMap((names) => names.split(/\s+/));
  const test = ['test', 'check', 'tests'].find((target) => targets.includes(target));
  return { kind: 'a make project', build: 'make', test: test && `make && make ${test}`, isSlowToBuild: true };
}
