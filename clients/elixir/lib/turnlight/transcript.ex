defmodule Turnlight.Transcript do
  @moduledoc false
  # Joins one call's transcript deltas into whole messages, in which the server can recognise a number read aloud.

  use GenServer

  @compile {:no_warn_undefined, Parlora}

  # Parlora marks no end of an utterance. Both sides can talk at once, so each has its own pause.
  @pause_ms 1_500

  def follow(session) do
    {:ok, pid} = GenServer.start(__MODULE__, session)

    with {:error, _} = error <- Parlora.subscribe(session, pid) do
      GenServer.stop(pid)
      error
    end
  end

  @impl true
  def init(session) do
    Process.monitor(session)
    {:ok, %{}}
  end

  @impl true
  def handle_info({:parlora_event, %{type: :transcript_delta, session_id: id, payload: payload}}, open) do
    begun = %{session_id: id, ts: System.system_time(:microsecond) / 1.0e6, text: [], timer: nil}
    message = Map.get(open, payload.speaker, begun)
    timer = :erlang.start_timer(@pause_ms, self(), payload.speaker)
    {:noreply, Map.put(open, payload.speaker, %{message | text: [message.text, payload.delta], timer: timer})}
  end

  def handle_info({:timeout, timer, speaker}, open) do
    case open do
      %{^speaker => %{timer: ^timer}} -> {:noreply, send_messages(open, [speaker])}
      _spoke_again -> {:noreply, open}
    end
  end

  def handle_info({:DOWN, _ref, :process, _session, _reason}, open),
    do: {:stop, :normal, send_messages(open, Map.keys(open))}

  def handle_info(_other, open), do: {:noreply, open}

  @impl true
  def format_status(status), do: Map.merge(status, %{state: :holds_speech, message: :holds_speech})

  defp send_messages(open, speakers) do
    {ended, open} = Map.split(open, speakers)

    for {speaker, message} <- Enum.sort_by(ended, fn {_, message} -> message.ts end),
        text = message.text |> IO.iodata_to_binary() |> String.trim(),
        text != "" do
      Turnlight.emit(message.session_id, "message", role: speaker, text: text, ts: message.ts, source: "parlora")
    end

    open
  end
end
