<?xml version="1.0" encoding="UTF-8"?>
<!-- The binding. It depends on nothing but java.base. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.feedline</groupId>
    <artifactId>feedline-parent</artifactId>
    <version>${revision}</version>
  </parent>
  <artifactId>feedline</artifactId>

  <properties>
    <module.name>io.feedline</module.name>
    <!-- A heap of fixed size, so that what grows in the soak is native memory. -->
    <argLine>-Xcheck:jni -XX:+UseSerialGC -Xms256m -Xmx256m -XX:+AlwaysPreTouch</argLine>
  </properties>

  <build>
    <testSourceDirectory>${tests}/core</testSourceDirectory>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compileSourceRoots>
                <root>${project.build.sourceDirectory}</root>
                <root>${feedline.build}/java/generated</root>
              </compileSourceRoots>
            </configuration>
          </execution>
          <execution>
            <id>default-testCompile</id>
            <configuration>
              <compileSourceRoots combine.children="append">
                <root>${feedline.source}/bench/java</root>
                <root>${feedline.source}/samples/java</root>
              </compileSourceRoots>
              <testExcludes>
                <exclude>serving/**</exclude>
                <exclude>spark/**</exclude>
              </testExcludes>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
