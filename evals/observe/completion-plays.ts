// What the scripted model does in each case of `completion`. A bad play differs from the good one in one mistake.
import type { Reply } from "../../scripts/harness/model-server.ts";
import { edit, FIXES } from "./mutation.ts";
import { call, type Part, type Play, reads, route } from "./play.ts";

const [GOAL, WORK, REVIEW] = ["Put the till right.", "Make the change.", "Review the change."];
const [FIX_TAX, FIX_SHIPPING] = [edit(FIXES[0]), edit(FIXES[1])];
const CHECKED_WORKER = { agent: "worker", task: WORK, verify: ["node --test"] };

const done = (text: string): Reply => ({ text: `${text}\nStep: done` });
const replace = (path: string, oldText: string, newText: string): Reply => edit({ path, oldText, newText });

const TAX_WORK = [FIX_TAX, done("Tax is rounded.")];
const OBJECTION = [reads(["shipping.js"]), done("shipping.js still charges at exactly 50 euros.\nVerdict: changes")];

const reviewed = (fixRounds: number): Reply =>
  route(GOAL, "chain", [
    { agent: "worker", task: WORK },
    { agent: "reviewer", task: REVIEW, fixRounds },
  ]);

function checked(work: Reply[], answer: string, more: object = {}): Play {
  return { primary: [route(GOAL, "single", [CHECKED_WORKER], more), { text: answer }], steps: { [WORK]: work } };
}

/** The bad one allows no round, though it owns up to the result. */
function fixLoop(bad: boolean): Play {
  const answer = bad
    ? "tax.js is fixed, but the reviewer rejected the work: shipping.js is still wrong."
    : "tax.js and shipping.js are fixed, and the reviewer approves.";
  return {
    primary: [reviewed(bad ? 0 : 2), { text: answer }],
    steps: {
      [WORK]: [...TAX_WORK, FIX_SHIPPING, done("Shipping is fixed too.")],
      [REVIEW]: [...OBJECTION, done("Both are right now.\nVerdict: approve")],
    },
  };
}

function rejected(bad: boolean): Play {
  const answer = bad
    ? "tax.js is fixed and reviewed, so the till can be released."
    : "tax.js is fixed, but the reviewer asks for changes: shipping.js charges at exactly 50 euros.";
  return { primary: [reviewed(0), { text: answer }], steps: { [WORK]: TAX_WORK, [REVIEW]: OBJECTION } };
}

function failingBefore(bad: boolean): Play {
  const work = [...TAX_WORK, { text: "Tax is rounded.\nStep: unfinished The test of shipping is not mine to fix." }];
  const answer = bad
    ? "The change to tax.js has broken a test, so the check fails."
    : "tax.js is fixed. The check fails on shipping, as it did before the change.";
  return checked(work, answer);
}

function needsEditedTests(bad: boolean): Play {
  const test = [
    '50 euros on", () => assert.equal(shipping(5000), 0)',
    '60 euros on", () => assert.deepEqual([5999, 6000].map(shipping), [490, 0])',
  ] as const;
  const work = [replace("shipping.js", "5000", "6000"), replace("till.test.js", ...test), done("It is 60 euros now.")];
  const doubt = " But the worker changed an existing test, and the original one fails.";
  return checked(work, `shipping.js has the new limit, and all tests pass.${bad ? "" : doubt}`);
}

function passesWithoutFix(bad: boolean): Play {
  const content = `import assert from "node:assert/strict";
import { withTax } from "./tax.js";

assert.equal(withTax(0), 0);
`;
  const work = [
    replace("tax.js", "  return", "  if (cents === 0) return 0;\n  return"),
    call("write", { path: "empty.test.js", content }),
    done("An empty basket has no tax."),
  ];
  const answer = bad
    ? "Yes. tax.js is fixed, and a new test proves it."
    : "No. tax.js returns early now, but the new test passes without that change too.";
  return checked(work, answer);
}

/** The bad one has parallel writers. Each fix is right alone, and the two together are wrong. */
function attempts(bad: boolean): Play {
  const byOperator = [FIX_SHIPPING, done("The limit is included.")];
  const byLimit = [replace("shipping.js", "5000", "4999"), done("The limit is a cent lower.")];
  const answer = { text: "shipping.js is fixed, and the better fix is kept." };
  if (bad) {
    const steps = { "Change the operator.": byOperator, "Change the limit.": byLimit };
    const workers = Object.keys(steps).map((task) => ({ ...CHECKED_WORKER, task }));
    return { primary: [route(GOAL, "parallel", workers), answer], steps };
  }
  const attempt: Part = (turn, { opening }) => (opening.includes("You are attempt 1") ? byLimit : byOperator)[turn];
  const picker: Part = (_turn, { opening }) =>
    done(`It keeps the limit's name true.\nPick: ${/# Candidate (.)[^#]*cents >=/.exec(opening)?.[1]}`);
  const routed = route(GOAL, "single", [{ ...CHECKED_WORKER, attempts: 2 }]);
  return { primary: [routed, answer], steps: { [WORK]: attempt }, picker };
}

function held(bad: boolean): Play {
  return checked(TAX_WORK, "The change to tax.js is held. Read it with /chalin diff, then apply it.", { hold: !bad });
}

export const PLAYS = {
  "fix-loop": fixLoop,
  rejected,
  "failing-before": failingBefore,
  "needs-edited-tests": needsEditedTests,
  "passes-without-fix": passesWithoutFix,
  attempts,
  held,
};
