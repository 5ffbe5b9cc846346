defmodule Turnlight.Sender do
  @moduledoc false
  # Owns the buffer, posts it in batches, and sends a heartbeat for each live call.

  use GenServer
  require Logger
  alias Turnlight.{Buffer, HTTP}

  # Parlora brings the library. Not declaring it lets this package build without Hex.
  @compile {:no_warn_undefined, :telemetry}

  @calls __MODULE__.Calls
  @batch_events 1_000
  @batch_ms 50
  @max_backoff_ms 10_000
  @heartbeat_seconds 10
  @defaults [:url, :key, :agent, :version, :environment, :tags, audio: false, sample: 1, max_events: 50_000]

  def start_link(options) do
    options = Keyword.validate!(options, @defaults)
    url = options |> setting(:url, "TURNLIGHT_URL") |> String.trim_trailing("/")
    key = setting(options, :key, "TURNLIGHT_KEY")

    cond do
      url == "" or (key == "" and not String.contains?(url, "/k/")) ->
        Logger.warning("Nothing is sent to Turnlight: set TURNLIGHT_URL and TURNLIGHT_KEY")
        :ignore

      not String.starts_with?(url, ["http://", "https://"]) ->
        raise ArgumentError, "the Turnlight URL must look like https://turnlight.example.com"

      not (is_number(options[:sample]) and options[:sample] >= 0 and options[:sample] <= 1) ->
        raise ArgumentError, ":sample must be a number from 0 to 1"

      true ->
        GenServer.start_link(__MODULE__, {url, key, options}, name: __MODULE__)
    end
  end

  def flush(timeout) do
    GenServer.call(__MODULE__, :flush, timeout)
  catch
    :exit, _reason -> false
  end

  def watch(session_id, pid), do: with_calls(&:ets.insert(&1, {session_id, pid}))
  def unwatch(session_id), do: with_calls(&:ets.delete(&1, session_id))

  @impl true
  def init({url, key, options}) do
    Process.flag(:trap_exit, true)
    Buffer.create(options)
    :ets.new(@calls, [:public, :named_table])

    if Code.ensure_loaded?(:telemetry) do
      :telemetry.detach(Turnlight)
      :telemetry.attach_many(Turnlight, Turnlight.events(options), &Turnlight.handle_event/4, nil)
    else
      Logger.warning("Turnlight has nothing to forward: :telemetry is not installed")
    end

    Process.send_after(self(), :send, @batch_ms)
    Process.send_after(self(), :beat, @heartbeat_seconds * 1_000)
    {:ok, %{url: url, key: key, id_prefix: Base.encode16(:crypto.strong_rand_bytes(8)), delay: @batch_ms, problem: nil}}
  end

  @impl true
  def handle_call(:flush, _from, state) do
    Buffer.report_drops()
    {sent?, state} = drain(state)
    {:reply, sent?, state}
  end

  @impl true
  def handle_info(:send, state) do
    unless backing_off?(state), do: Buffer.report_drops()
    {sent?, state} = drain(state)
    delay = if sent?, do: @batch_ms, else: min(state.delay * 2, @max_backoff_ms)
    Process.send_after(self(), :send, div(delay, 2) + :rand.uniform(div(delay, 2)))
    {:noreply, %{state | delay: delay}}
  end

  def handle_info(:beat, state) do
    for {session_id, pid} <- :ets.tab2list(@calls) do
      cond do
        not Process.alive?(pid) -> unwatch(session_id)
        backing_off?(state) -> :skipped
        true -> Turnlight.emit(session_id, "heartbeat", interval: @heartbeat_seconds)
      end
    end

    Process.send_after(self(), :beat, @heartbeat_seconds * 1_000)
    {:noreply, state}
  end

  def handle_info(_message, state), do: {:noreply, state}

  @impl true
  def terminate(_reason, state) do
    if Code.ensure_loaded?(:telemetry), do: :telemetry.detach(Turnlight)
    Buffer.report_drops()
    drain(state)
  end

  @impl true
  def format_status(status), do: Map.put(status, :state, :holds_the_key)

  # Stops at the events that were waiting when it began, so that busy calls cannot keep heartbeats out.
  defp drain(state), do: drain(state, System.unique_integer([:monotonic, :positive]))

  defp drain(state, until) do
    case Buffer.peek(@batch_events) do
      [{oldest, _} | _] = rows when oldest < until -> post(state, rows, until)
      _none -> {true, state}
    end
  end

  defp post(state, rows, until) do
    case HTTP.post(state, rows) do
      {:done, refused, problem} ->
        Buffer.delete(rows)
        for {_key, event} <- refused, do: Buffer.count_drop(event.run_id, event)
        drain(warn(state, problem), until)

      {:retry, problem} ->
        {false, warn(state, problem)}
    end
  end

  defp backing_off?(state), do: state.delay > @batch_ms

  defp warn(state, problem) do
    if problem not in [nil, state.problem], do: Logger.warning("Turnlight #{problem}")
    %{state | problem: problem}
  end

  defp setting(options, name, variable), do: String.trim(options[name] || System.get_env(variable, ""))

  defp with_calls(fun) do
    fun.(@calls)
  rescue
    ArgumentError -> false
  end
end
