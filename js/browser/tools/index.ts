// Pi's file tools cannot run in a page. These have the same names and parameters, on the workspace.
import type { AgentTool } from "@earendil-works/pi-agent-core";
import type { Workspace } from "../workspace/workspace.ts";
import { editTool, writeTool } from "./changing.ts";
import type { OpenMatcher } from "./matching.ts";
import { lsTool, readTool } from "./reading.ts";
import { findTool, grepTool } from "./searching.ts";

export const fileTools = (workspace: Workspace, openMatcher: OpenMatcher): AgentTool[] =>
  [readTool, lsTool, findTool, grepTool, editTool, writeTool].map((make) => make(workspace, openMatcher));
