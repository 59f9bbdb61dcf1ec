package format_test

// One small sample of each format, for the tests and as seeds for the fuzzers.

const plainATIF = `{"schema_version":"ATIF-v1.7","session_id":"s","agent":{"name":"baker","version":"1","model_name":"openai/m1"},"steps":[` +
	`{"step_id":1,"source":"user","message":"Bake  a\nloaf, s'il vous plaît","timestamp":"2026-03-02T12:00:00Z"},` +
	`{"step_id":2,"source":"agent","message":"On it","timestamp":"2026-03-02T12:00:05Z","metrics":{"prompt_tokens":9,"completion_tokens":2,"cost_usd":0.5},` +
	`"tool_calls":[{"tool_call_id":"k","function_name":"oven","arguments":{"heat":"180 °C"}}],` +
	`"observation":{"results":[{"source_call_id":"k","content":"cold","extra":{"exit_code":3}}]}}]}`

const trialResult = `{"task_name":"bake","trial_name":"bake__1","task_id":{"path":"tasks/bake"},"config":{"job_id":"j1","agent":{"model_name":"openai/m1"}},` +
	`"agent_info":{"name":"baker","version":"1"},"verifier_result":{"rewards":{"taste":0.2,"reward":0.5}},"started_at":"2026-03-02T12:00:00",` +
	`"exception_info":{"exception_type":"AgentTimeoutError","exception_message":"stopped"}}`

const claudeLog = `{"type":"summary","summary":"Of another session","leafUuid":"elsewhere"}
{"type":"summary","summary":"Fix the build","leafUuid":"a2"}
{"type":"user","uuid":"u0","sessionId":"s1","isMeta":true,"cwd":"/app","gitBranch":"main","version":"2.1.0","message":{"role":"user","content":"Caveat"}}
{"type":"user","uuid":"u1","sessionId":"s1","timestamp":"2026-03-02T12:00:00Z","message":{"role":"user","content":[{"type":"text","text":"<ide_selection>x</ide_selection>"},{"type":"text","text":"make it"}]}}
{"type":"assistant","uuid":"a1","sessionId":"s1","timestamp":"2026-03-02T12:00:01Z","message":{"id":"m1","model":"opus","content":[{"type":"thinking","thinking":"hm"}],"usage":{"input_tokens":1,"output_tokens":2}}}
{"type":"assistant","uuid":"a2","sessionId":"s1","timestamp":"2026-03-02T12:00:02Z","message":{"id":"m1","model":"opus","stop_reason":"tool_use","content":[{"type":"tool_use","id":"t1","name":"Bash","input":{"command":"make"}},{"type":"tool_use","id":"t2","name":"Task","input":{}}],"usage":{"input_tokens":1,"cache_read_input_tokens":10,"cache_creation_input_tokens":100,"cache_creation":{"ephemeral_1h_input_tokens":60},"output_tokens":80}}}
{"type":"user","uuid":"u2","sessionId":"s1","timestamp":"2026-03-02T12:00:05Z","message":{"content":[{"type":"tool_result","tool_use_id":"t1","content":"Exit code 2\nno rule","is_error":true}]}}
{"type":"progress","uuid":"p1","sessionId":"s1","data":{"agentId":"x1","message":{"type":"assistant","uuid":"n1","message":{"id":"m2","model":"haiku","content":"found","usage":{"input_tokens":5,"output_tokens":1}}}}}
{"type":"user","uuid":"u3","sessionId":"s1","toolUseResult":{"agentId":"x1","totalDurationMs":7},"message":{"content":[{"type":"tool_result","tool_use_id":"t2","content":[{"type":"text","text":"found"}]}]}}
{"type":"not-invented-yet","sessionId":"s1"}
{"type":"assistant","uuid":"a3","sessionId":"s1","message":{"id":"m3","model":"<synthetic>","content":[{"type":"text","text":"API Error"}],"usage":{"input_tokens":0,"output_tokens":0}}}
`

const codexLog = `{"timestamp":"2026-03-02T12:00:00Z","type":"session_meta","payload":{"id":"c1","cwd":"/app","cli_version":"0.1","git":{"branch":"main"},"source":{"subagent":{"thread_spawn":{"parent_thread_id":"c0"}}}}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"<environment_context>x</environment_context>"}]}}
{"type":"turn_context","payload":{"model":"m1"}}
{"type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"test it"}]}}
{"type":"event_msg","payload":{"type":"user_message","message":"test it"}}
{"type":"event_msg","payload":{"type":"agent_message","message":"Running"}}
{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Running"}]}}
{"type":"response_item","payload":{"type":"function_call","name":"shell","call_id":"x1","arguments":"{\"cmd\": \"make\"}"}}
{"type":"response_item","payload":{"type":"custom_tool_call","name":"apply_patch","call_id":"x2","input":"*** Begin"}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":100,"output_tokens":5}}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"x1","output":"Wall time: 1.5 seconds\nProcess exited with code 2\nOutput:\nProcess exited with code 0"}}
{"type":"response_item","payload":{"type":"custom_tool_call_output","call_id":"x2","output":"apply_patch verification failed"}}
{"type":"event_msg","payload":{"type":"agent_message","message":"It fails"}}
{"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":250,"output_tokens":6}}}}
`

const legacyCodexLog = `{"id":"old1","timestamp":"2025-08-01T10:00:00.000Z","instructions":null}
{"record_type":"state"}
{"type":"message","role":"user","content":[{"type":"input_text","text":"list"}]}
{"type":"reasoning","summary":[{"type":"summary_text","text":"use ls"}],"encrypted_content":"x"}
{"type":"function_call","name":"shell","call_id":"x1","arguments":"{\"command\":[\"ls\"]}"}
{"type":"function_call_output","call_id":"x1","output":"{\"output\":\"a.txt\",\"metadata\":{\"exit_code\":0,\"duration_seconds\":0.1}}"}
{"record_type":"state"}
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"One file"}]}
`

const chatMessages = `{"role":"user","content":"Tide?"},` +
	`{"role":"assistant","content":null,"tool_calls":[{"id":"c","type":"function","function":{"name":"tide","arguments":"{\"port\": \"Ys\"}"}}]},` +
	`{"role":"tool","tool_call_id":"c","content":"low"},{"role":"assistant","content":"Low"}`

const conversation = `{"model":"m1","messages":[` + chatMessages + `],"reward":true,` +
	`"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}}}`

const stepRows = `{"session_id":"b","step_id":2,"reward":1,"usage":{"prompt_tokens":7},"messages":[{"role":"user","content":"Go"},{"role":"assistant","content":"One"},{"role":"user","content":"Go"}],"response":{"role":"assistant","content":"Two"}}
{"session_id":"a","step_id":1,"agent_model":"m1","messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hello"}],"response":{"role":"assistant","content":""}}
{"session_id":"b","step_id":1,"reward":0,"meta_json":"{\"env_state\":{\"prompt_tokens\":3}}","messages":[{"role":"user","content":"Go"}],"response":{"role":"assistant","content":"One"}}
`

const actfTask = `{"task_id":"t7","attempts":{"2":{"correct":true,"error":"Timeout: late","trajectory":[` +
	`{"type":"message","message":{"role":"assistant","content":[{"type":"toolCall","id":"k","name":"sh","arguments":{}}],"usage":{"input":1,"cacheRead":2}}},` +
	`{"type":"message","message":{"role":"toolResult","toolCallId":"k","isError":true,"content":[{"type":"text","text":"no"}]}}]},` +
	`"1":{"correct":false,"score":0.25,"trajectory":{"schema_version":"ACTF_v1.0","steps":[` +
	`{"step_id":1,"system_prompt":"Sum","user_content":"6*7?","assistant_content":{"content":""},"metric":{"prompt_tokens_len":5},` +
	`"tools":[{"type":"command_execution","command":"bc","aggregated_output":"42","exit_code":0}]},` +
	`{"step_id":2,"system_prompt":"Sum","user_content":"","assistant_content":{"content":"42"}}]}}}}`

const storylineRun = `{"schema_version":"storyline/v1","session":"w2","run":"r","agent":{"id":"clerk"},"parent":{"psid":"w1"},` +
	`"prompt":{"user":"File this"},"task":{"result":{"correct":true}},"turns":[{"id":1,"src":"agent","msg":"Filing","metrics":{"prompt_tokens":4},` +
	`"tool_calls":[{"tcid":"k","fn":"file","args":{},"result":"full","response":{"exit_code":1},"duration_ms":8}]}]}`
