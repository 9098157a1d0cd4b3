version: 1
objective: Repair addition
when: "! node --test >/dev/null"
steps:
  - key: repair
    command: sed 's/left - right/left + right/' math.js > repaired && mv repaired math.js
acceptance:
  - key: suite
    command: node --test --test-reporter=spec
deliverables: [math.js]
only: [math.js]
verify: clean
