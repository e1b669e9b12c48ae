import static org.junit.jupiter.api.Assertions.*;

import io.feedline.*;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Gives null to each parameter of the public methods in turn. The message must say so. */
class NullTest {
  private final Graph graph = new Graph(Pipelines.batchOf(1));
  private final Node node = Fn.externalSource(graph).name("x").apply();
  private final Pipeline pipeline = Pipelines.fed(Pipelines.batchOf(1), false);
  private final Batch batch = Batch.of(new byte[1]);
  private final BatchSpec spec = BatchSpec.of(DType.UINT8, 1);
  private final List<Object> examples = List.of(graph, node, batch, spec, "x", 1, DType.UINT8,
      CudaStream.NONE, new PipelineOptions(), new Eager(), Duration.ZERO, Path.of("x"),
      ByteBuffer.allocateDirect(1), (Runnable) () -> {}, List.of(node), Feed.of("x", batch),
      HostFunction.perBatch(call -> call.input(0)), (HostFunction.Body<?, ?>) call -> null,
      (Supplier<?>) () -> node, EpochIndices.of(0),
      Table.builder().column("x", new int[1]).build());
  private int checked;

  @AfterEach
  void close() {
    pipeline.close();
  }

  private Object exampleOf(Class<?> type) {
    if (type.isPrimitive()) {
      return Array.get(Array.newInstance(type, 1), 0);
    }
    if (type == long[][].class) {
      return new long[1][0];
    }
    if (type.isArray()) {
      return Array.newInstance(type.componentType(), type == long[].class ? 1 : 0);
    }
    return examples.stream()
        .filter(type::isInstance)
        .findFirst()
        .orElseGet(() -> type.getEnumConstants()[0]);
  }

  private Object[] examplesFor(Executable call) {
    return Stream.of(call.getParameterTypes()).map(this::exampleOf).toArray();
  }

  private void check(Object owner, Executable call) {
    for (int i = 0; i < call.getParameterCount(); i++) {
      Class<?> type = call.getParameterTypes()[i];
      List<Object> nulls = new ArrayList<>();
      if (!type.isPrimitive()) {
        nulls.add(null);
      }
      if (type.isArray() && !type.componentType().isPrimitive()) {
        nulls.add(Array.newInstance(type.componentType(), 1));
      } else if (type.isAssignableFrom(List.class)) {
        nulls.add(Arrays.asList((Object) null));
      }
      for (Object value : nulls) {
        Object[] arguments = examplesFor(call);
        arguments[i] = value;
        expectRefusal(owner, call, arguments, "parameter " + i + " of " + call);
      }
    }
  }

  private void expectRefusal(Object owner, Executable call, Object[] arguments, String where) {
    Throwable thrown = assertThrows(InvocationTargetException.class, () -> {
      if (call instanceof Method method) {
        method.invoke(owner, arguments);
      } else {
        ((Constructor<?>) call).newInstance(arguments);
      }
    }, where).getCause();
    assertInstanceOf(NullPointerException.class, thrown, where);
    // The JVM's own messages speak of our private names, and begin with "Cannot".
    String message = String.valueOf(thrown.getMessage());
    assertTrue(
        message.contains(" is null") && !message.startsWith("Cannot"), where + ": " + message);
    checked++;
  }

  private void checkAllOf(Object owner) {
    Stream.of(owner.getClass().getConstructors()).forEach(made -> check(null, made));
    for (Method method : owner.getClass().getMethods()) {
      if (method.getDeclaringClass().getPackageName().equals("io.feedline")) {
        check(owner, method);
      }
    }
  }

  @Test
  void theClasses() {
    pipeline.feed("x", batch);
    List.of(graph, pipeline, pipeline.run(), batch, batch.contactSheet(), spec, new Eager(),
            new PipelineOptions(), Feed.of("x", batch), exampleOf(HostFunction.class),
            Table.builder())
        .forEach(this::checkAllOf);
    assertTrue(checked > 80, checked + " were checked");
  }

  @Test
  void theOperatorsAndTheirArguments() throws ReflectiveOperationException {
    List<Class<?>> groups = new ArrayList<>(List.of(Fn.class.getClasses()));
    groups.removeIf(Call.class ::isAssignableFrom);
    groups.add(Fn.class);
    for (Class<?> group : groups) {
      for (Method function : group.getMethods()) {
        if (Modifier.isStatic(function.getModifiers())) {
          check(null, function);
          if (!function.getName().matches(".*Each|ifElse.*")) {
            checkAllOf(function.invoke(null, examplesFor(function)));
          }
        }
      }
    }
    assertTrue(checked > 1000, checked + " were checked");
  }

  @Test
  void theMessagesNameTheArgumentAndWhatToWrite() {
    var refusal = NullPointerException.class;
    Checks.assertFails(refusal, "CudaStream.NONE", () -> batch.await(null));
    Checks.assertFails(refusal, "flip: 'images' is null", () -> Fn.flip((Node) null));
    Checks.assertFails(refusal, "readers.file: argument 'file_root' is null; leave this call out",
        () -> Fn.Readers.file(graph).fileRoot((Path) null));
    Checks.assertFails(refusal, "'outputs': item 1 is null", () -> graph.setOutputs(node, null));
  }
}
