// Pi's file tools cannot run in a page. These have the same names and parameters, on the workspace.
import type { AgentTool } from "@earendil-works/pi-agent-core";
import type { Workspace } from "../workspace/workspace.ts";
import { editTool, writeTool } from "./changing.ts";
import type { OpenMatcher } from "./matching.ts";
import { lsTool, readTool } from "./reading.ts";
import { type FindFiles, findTool, grepTool } from "./searching.ts";

export const fileTools = (workspace: Workspace, findFiles: FindFiles, openMatcher: OpenMatcher): AgentTool[] => [
  readTool(workspace),
  lsTool(workspace),
  findTool(workspace, findFiles),
  grepTool(workspace, findFiles, openMatcher),
  editTool(workspace),
  writeTool(workspace),
];
