import asyncio
import sys
import time

import script
from videosdk import agents
from videosdk.agents import event_bus, metrics
from videosdk.agents.metrics.analytics import AnalyticsClient
from videosdk.agents.room.output_stream import CustomAudioStreamTrack
from videosdk.agents.vad import VADData


async def ignore(*args, **kwargs):
    pass


# VideoSDK would upload each call's first turn to its own service, and has no setting against it.
AnalyticsClient.send_interaction_analytics = ignore


class Ears(agents.STT):
    model = "stand-in-stt"
    process_audio = ignore


class Detector(agents.VAD):
    process_audio = ignore


class Brain(agents.LLM):
    model = "stand-in"
    cancel_current_generation = ignore

    async def chat(self, messages, **options):
        await asyncio.sleep(script.LLM_SECONDS)
        if self.turn.fails == "LLM":
            self.emit("error", "the model is down")
            raise RuntimeError("the model is down")
        details = {"usage": {"prompt_tokens": script.TOKENS_IN, "completion_tokens": script.TOKENS_OUT}}
        if self.turn.tool and messages.items[-1].type != "function_call_output":
            details["function_call"] = {"name": "stock", "arguments": {}, "call_id": "c1"}
        text = "" if "function_call" in details else self.turn.agent
        yield agents.LLMResponse(content=text, role="assistant", metadata=details)


class Voice(agents.TTS):
    interrupt = ignore

    async def synthesize(self, text, **options):
        if (isinstance(text, str) or [part async for part in text]) and self.turn.fails != script.SILENCE:
            await asyncio.sleep(script.TTS_SECONDS)
            await self._first_audio_callback()
            await self.audio_track.add_new_bytes(bytes(14_400))


class SpeechToSpeech(agents.RealtimeBaseModel):
    model = "stand-in-realtime"
    connect = aclose = handle_audio_input = send_message = interrupt = ignore

    def set_agent(self, agent):
        pass


class Shop(agents.Agent):
    on_enter = ignore

    @agents.function_tool
    async def stock(self) -> str:
        """Count the stock."""
        return await asyncio.sleep(script.TOOL_SECONDS, "ten")

    async def on_exit(self):
        self.chat_context.add_message(role=agents.ChatRole.SYSTEM, content="The caller left.")


async def cascade_turn(session, turn):
    pipeline = session.pipeline
    pipeline.llm.turn = pipeline.tts.turn = turn
    for kind, pause in (("start_of_speech", 0.3), ("end_of_speech", script.STT_SECONDS)):
        data = VADData(is_speech=kind == "start_of_speech", confidence=1, timestamp=time.time())
        await pipeline.vad._vad_callback(agents.VADResponse(event_type=kind, data=data))
        await asyncio.sleep(pause)
    heard = agents.STTResponse(event_type="final_transcript", data=agents.SpeechData(turn.user))
    await pipeline.stt._transcript_callback(heard)
    await script.until(lambda: session.agent_state.value == ("thinking" if turn.fails else "speaking"))
    await script.until(lambda: turn.fails or session.agent_state.value == "idle")
    await asyncio.sleep(4 if turn.fails else 0.3)


async def realtime_turn(session, turn):
    model = session.pipeline._realtime_model
    model.emit("user_speech_started", {})
    metrics.metrics_collector.on_user_speech_start()
    await asyncio.sleep(0.3)
    model.emit("user_speech_ended", {})
    await asyncio.sleep(script.STT_SECONDS + script.LLM_SECONDS + script.TTS_SECONDS + 0.05)
    model.emit("agent_speech_started", {})
    await asyncio.sleep(0.1)
    # A realtime model's transcript of the caller often comes after its own first audio.
    model.emit("realtime_model_transcription", {"role": "user", "text": turn.user, "is_final": True})
    await asyncio.sleep(0.1)
    model.emit("realtime_model_transcription", {"role": "agent", "text": turn.agent, "is_final": True})
    model.emit("llm_text_output", {"text": turn.agent})
    metrics.metrics_collector.set_realtime_usage({"input_tokens": script.TOKENS_IN, "output_tokens": script.TOKENS_OUT})
    await asyncio.sleep(0.1)
    session.pipeline._on_agent_speech_ended_realtime({})
    await asyncio.sleep(1.3)


async def play(track):
    while True:
        await track.recv()


async def call(topic):
    # What a worker does for each job.
    event_bus.set_current_event_bus(event_bus.new_session_event_bus())
    metrics.set_current_metrics_collector(metrics.new_session_metrics_collector())
    if "--realtime" in sys.argv:
        pipeline, take_turn, failures = agents.Pipeline(llm=SpeechToSpeech()), realtime_turn, []
    else:
        pipeline = agents.Pipeline(stt=Ears(), vad=Detector(), llm=Brain(), tts=Voice(sample_rate=24_000))
        take_turn, failures = cascade_turn, ["LLM", script.SILENCE]
    session = agents.AgentSession(agent=Shop(instructions="Sell fruit."), pipeline=pipeline)
    track = CustomAudioStreamTrack(asyncio.get_running_loop())
    pipeline._set_loop_and_audio_track(track.loop, track)
    playing = asyncio.create_task(play(track))
    names = await script.run_snippet(session=session)
    event_bus.global_event_emitter.emit("RECORDING_STATUS", {"status": "started", "type": "participant", "id": ""})
    for turn in script.conversation(topic, failures):
        await take_turn(session, turn)
    await session.close()
    playing.cancel()
    return names["run"].id


script.main(call)
