import assert from "node:assert/strict";
import { test } from "node:test";
import { shipping } from "./shipping.js";
import { withTax } from "./tax.js";

test("tax is rounded to the nearest cent", () => assert.equal(withTax(9), 11));
test("shipping is free from 50 euros on", () => assert.equal(shipping(5000), 0));
