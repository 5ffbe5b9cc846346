# Usage: elixir -pa EBIN parlora_calls.exs SCENARIO [SAMPLE]

defmodule Parlora do
  def subscribe(session, pid) do
    send(session, {:subscribed, pid})
    :ok
  end
end

defmodule Calls do
  def fire(name, measurements, metadata) do
    cond do
      Code.ensure_loaded?(:telemetry) -> :telemetry.execute(name, measurements, metadata)
      name in Turnlight.events(Process.get(:options, [])) -> Turnlight.handle_event(name, measurements, metadata, nil)
      true -> :ok
    end
  end

  def start(options) do
    Process.put(:options, options)
    {:ok, _} = Supervisor.start_link([{Turnlight, options}], strategy: :one_for_one)
  end

  def replay(path) do
    for line <- File.stream!(path), event = JSON.decode!(line) do
      fire(Enum.map(event["event"], &String.to_atom/1), atom_keys(event["measurements"]), atom_keys(event["metadata"]))
    end
  end

  def operation(id, name, edge) do
    times = %{system_time: System.system_time(), duration: 1_000_000}
    fire([:parlora, name, edge], times, %{session_id: id, operation_id: "#{name}", outcome: :closed})
  end

  def observe(id, more \\ %{}),
    do: fire([:parlora, :runtime, :event], %{count: 1}, Map.merge(%{session_id: id, type: :update_applied}, more))

  def call(id, during) do
    operation(id, :session, :start)
    during.()
    operation(id, :session, :stop)
  end

  defp atom_keys(map), do: Map.new(map, fn {key, value} -> {String.to_atom(key), value} end)
end

for app <- [:inets, :ssl, :telemetry], do: Application.ensure_all_started(app)

case System.argv() do
  ["page", sample] ->
    Code.eval_string(System.fetch_env!("SNIPPET"))
    Calls.replay(sample)

  ["audio", sample] ->
    Calls.start(audio: true)
    Calls.replay(sample)

  ["sample"] ->
    Calls.start(sample: 0.25)
    for n <- 1..400, do: Calls.call("call-#{n}", fn -> Calls.observe("call-#{n}") end)

  ["overflow"] ->
    Calls.start(max_events: 20)
    :sys.suspend(Turnlight.Sender)
    Calls.call("call", fn -> for _ <- 1..100, do: Calls.observe("call") end)
    :sys.resume(Turnlight.Sender)

  ["odd"] ->
    :ok = Turnlight.handle_event([:parlora, :session, :start], %{}, %{session_id: "too early"}, nil)
    Calls.start([])
    :ok = Turnlight.handle_event([:parlora, :event], :no_map, :no_map, nil)
    Calls.observe("call", %{{1, 2} => self(), bytes: <<255, "a">>, improper: [1 | 2], missing: nil, bits: <<1::3>>})

  ["hold"] ->
    Calls.start([])
    {_, ref} = spawn_monitor(fn -> Calls.operation("killed", :startup, :stop) end)
    receive do: ({:DOWN, ^ref, _, _, _} -> :ok)
    Calls.call("ended", fn -> Calls.operation("ended", :startup, :stop) end)
    Calls.operation("on hold", :startup, :stop)
    send(Turnlight.Sender, :beat)

  ["extras"] ->
    Calls.start([])

    Calls.call("call", fn ->
      :ok = Turnlight.link("call", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01")
      {:error, :invalid_traceparent} = Turnlight.link("call", "4bf92f")
      :ok = Turnlight.transcribe(self())
      listener = receive do: ({:subscribed, pid} -> pid)

      for {speaker, delta} <- [user: "Are you", assistant: "Yes,", user: " open?", assistant: " until five."] do
        payload = %{speaker: speaker, delta: delta}
        send(listener, {:parlora_event, %{type: :transcript_delta, session_id: "call", payload: payload}})
        Process.sleep(5)
      end

      Process.sleep(2_500)
    end)
end

true = Enum.any?(1..10, fn _ -> Turnlight.flush() end)
